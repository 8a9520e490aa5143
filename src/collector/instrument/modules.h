// The cubins that the driver has loaded for the program, as CUPTI hands them over.
#pragma once

#include <cuda.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "sass/lines.h"

namespace warpmeter::instrument {

class ModuleImage {
 public:
  ModuleImage(CUcontext owner, sass::ByteView bytes)
      : context(owner), bytes_(bytes.begin(), bytes.end()) {}

  // Reads it when first asked. Throws Error if it is unsound.
  const sass::Cubin& cubin();
  // Empty until they have been read, and if they are damaged.
  [[nodiscard]] const sass::LineTable& lines() const { return lines_; }
  void read_lines();

  CUcontext context;
  std::atomic<CUmodule> module = nullptr;  // CUPTI does not say; it is learnt later
  std::atomic<bool> unloaded = false;

 private:
  sass::Bytes bytes_;
  std::optional<sass::Cubin> cubin_;
  sass::LineTable lines_;
  bool lines_read_ = false;
};

// The driver may hold its own locks when it reports a module, so this has an innermost lock.
class Modules {
 public:
  // Set while this thread loads one of ours.
  static inline thread_local bool is_loading_own = false;

  void loaded(CUcontext context, std::uint32_t id, sass::ByteView bytes);
  void unloading(std::uint32_t id);
  void context_ending(CUcontext context);

  // The module that this thread loaded last, if any has been loaded since it last asked.
  static std::shared_ptr<ModuleImage> take_latest();

  [[nodiscard]] std::vector<std::shared_ptr<ModuleImage>> in(CUcontext context) const;
  // The contexts that have ended, but for the first `known`.
  [[nodiscard]] std::vector<CUcontext> ended_after(std::size_t known) const;
  // Rises with each unloading.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  mutable std::mutex mutex_;
  std::map<std::uint32_t, std::shared_ptr<ModuleImage>> images_;
  std::vector<CUcontext> ended_;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace warpmeter::instrument
