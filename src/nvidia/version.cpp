#include "nvidia/version.h"

#include <array>

#include "base/format.h"

namespace warpmeter::nvidia {

std::string version_text(int version) {
  return sformat("{}.{}", major_of(version), version % 1000 / 10);
}

int release_of_cupti(std::uint32_t api_version) {
  // From 13.0 on, the API version encodes the release: 130201 is 13.2 update 1.
  if (api_version >= 130000) {
    return static_cast<int>((api_version / 10000 * 1000) + (api_version / 100 % 100 * 10));
  }
  // Earlier API versions are sequence numbers, which cupti_version.h lists.
  constexpr std::uint32_t first = 13;
  constexpr std::array releases{11000, 11010, 11020, 11050, 11060, 11080, 12000, 12020,
                                12030, 12040, 12050, 12060, 12070, 12080, 12090};
  if (api_version < first) return 10000;
  return api_version - first < releases.size() ? releases.at(api_version - first) : releases.back();
}

}  // namespace warpmeter::nvidia
