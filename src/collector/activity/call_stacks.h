// Lets another source give the records of CUDA calls their stacks.
#pragma once

#include "model/context.h"

namespace warpmeter::collector {

class CallStacks {
 public:
  virtual ~CallStacks() = default;

  // Called before each batch of records, without the recorder's lock. It writes the frames of the
  // stacks of all calls that have begun.
  virtual void collect_stacks() = 0;

  // Called under the recorder's lock. Returns the null id if the call has no stack.
  virtual StackId take_stack(std::uint32_t correlation) = 0;
  // The same for the call that made an allocation, whose record may be yet to come.
  virtual StackId stack_of_allocation(std::uint32_t correlation) = 0;
};

}  // namespace warpmeter::collector
