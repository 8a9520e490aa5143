// The program's kernels: from the handle in a launch to a name, a cubin and a plan for probes.
#pragma once

#include "collector/instrument/modules.h"
#include "collector/instrument/selection.h"
#include "nvidia/launch_driver.h"
#include "sass/hazards.h"

namespace warpmeter::instrument {

struct Kernel {
  std::string name;
  CUfunction function = nullptr;  // in this context, even if it is launched as a CUkernel
  CUmodule module = nullptr;
  bool wanted = false;
  bool from_vendor = false;
  std::shared_ptr<ModuleImage> image;
  std::optional<sass::Hazards> hazards;  // none if its code was not read
  std::string why_it_may_wait;           // empty if it ends whatever the program does next

  // These follow when it is first counted.
  sass::SymbolAddresses addresses;
  std::set<std::uint32_t> named_symbols;
  std::optional<sass::ProbePlan> plan;
  std::string problem;  // why there is no plan
};

// Those of one GPU. All but `identify` must be called under its gate's lock.
class Kernels {
 public:
  Kernels(const nvidia::LaunchDriver& driver, Modules& modules, LaunchSelection& selection,
          const capture::Settings& settings)
      : driver_(driver), modules_(modules), selection_(selection), settings_(settings) {}

  // Null unless it has been added.
  [[nodiscard]] std::shared_ptr<Kernel> known(CUcontext context, CUfunction handle) const;
  // With lazy loading this loads the module, and so may wait for the GPU as the launch would have.
  // `name` is needed only with a driver that cannot tell it, and may be null.
  [[nodiscard]] Kernel identify(CUfunction handle, const char* name) const;
  std::shared_ptr<Kernel> add(CUcontext context, CUfunction handle, Kernel identified);

  // Gives it a plan, or throws Error with the reason why it can have none. This reads from the GPU,
  // which must be idle.
  void prepare(CUcontext context, Kernel& kernel);

  // Forgets those whose handles the driver may now give to others.
  void forget_unloaded();

 private:
  void find_hazards(CUcontext context, Kernel& kernel) const;
  const sass::Cubin& cubin_of(CUcontext context, Kernel& kernel) const;
  [[nodiscard]] std::vector<std::shared_ptr<ModuleImage>> candidates(CUcontext context,
                                                                     const Kernel& kernel) const;
  [[nodiscard]] bool could_be(ModuleImage& image, const Kernel& kernel) const;
  [[nodiscard]] sass::SymbolAddresses addresses_in(const sass::Cubin& cubin, CUmodule module) const;

  const nvidia::LaunchDriver& driver_;
  Modules& modules_;
  LaunchSelection& selection_;
  const capture::Settings& settings_;
  std::map<std::pair<CUcontext, CUfunction>, std::shared_ptr<Kernel>> kernels_;
  std::set<std::string> vendors_;  // the kernels that one of NVIDIA's libraries was seen to launch
};

}  // namespace warpmeter::instrument
