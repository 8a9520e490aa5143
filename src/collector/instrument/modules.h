// The cubins that the driver has loaded for the program, copied from CUPTI's callbacks.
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

  // Parses the cubin on the first call. Throws Error if the cubin is corrupt.
  const sass::Cubin& cubin();
  // The line table is empty before `read_lines`, and stays empty if it is corrupt.
  [[nodiscard]] const sass::LineTable& lines() const { return lines_; }
  void read_lines();

  CUcontext context;
  std::atomic<CUmodule> module = nullptr;  // CUPTI does not give it, so it is found later
  std::atomic<bool> unloaded = false;

 private:
  sass::Bytes bytes_;
  std::optional<sass::Cubin> cubin_;
  sass::LineTable lines_;
  bool lines_read_ = false;
};

// The driver may hold its own locks when it reports a module, so this class's lock is innermost.
class Modules {
 public:
  // Set while this thread loads or unloads one of warpmeter's modules.
  static inline thread_local bool is_loading_own = false;

  void loaded(CUcontext context, std::uint32_t id, sass::ByteView bytes);
  void unloading(std::uint32_t id);
  void context_ending(CUcontext context);

  // Returns the module that this thread loaded last, or null if it has loaded none since the
  // previous call.
  static std::shared_ptr<ModuleImage> take_latest();

  [[nodiscard]] std::vector<std::shared_ptr<ModuleImage>> images_in(CUcontext context) const;
  // Returns the destroyed contexts in order, skipping the first `known`.
  [[nodiscard]] std::vector<CUcontext> ended_after(std::size_t known) const;
  // Increases whenever a module is unloaded or a context is destroyed.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  mutable std::mutex mutex_;
  std::map<std::uint32_t, std::shared_ptr<ModuleImage>> images_;
  std::vector<CUcontext> ended_;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace warpmeter::instrument
