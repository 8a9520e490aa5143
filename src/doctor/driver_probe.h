// Asks the driver whether CUDA could have worked.
#pragma once

#include "model/notice.h"

namespace warpmeter::doctor {

// Why a run recorded no use of CUDA: the machine's doing, or else the program's.
Notice explain_no_cuda();

}  // namespace warpmeter::doctor
