// Tests the checks on the list of records, and the lists that are derived from it.

#include "model/records.h"

namespace warpmeter::test {
namespace {

struct SecondKernelTable {
  [[maybe_unused]] static constexpr std::string_view table = Kernel::table;
};

template <class... Entries>
using WithKernel = RecordRegistry<RecordEntry<Kernel, 0>, Entries...>;

static_assert(!WithKernel<RecordEntry<Kernel, 1>>::has_unique_types());
static_assert(!WithKernel<RecordEntry<Copy, 0>>::has_unique_tags());
static_assert(!WithKernel<RecordEntry<SecondKernelTable, 1>>::has_unique_tables());

using Mixed = WithKernel<RecordEntry<GraphRun, not_captured>, RecordEntry<RangeEnd, 1>,
                         RecordEntry<Shape, 2>>;

static_assert(std::is_same_v<Mixed::Tables, TypeList<Kernel, GraphRun, Shape>>);
static_assert(std::is_same_v<Mixed::Captured, TypeList<Kernel, RangeEnd, Shape>>);
static_assert(std::is_same_v<Mixed::WithId, TypeList<Shape>>);
static_assert(std::is_same_v<Mixed::Work, TypeList<Kernel, GraphRun>>);
static_assert(std::is_same_v<Mixed::CapturedWork, TypeList<Kernel>>);

}  // namespace
}  // namespace warpmeter::test
