#include "collector/nvtx/hooks.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <span>
#include <utility>

#include "collector/guard.h"
#include "collector/nvtx/payload_registry.h"
#include "collector/session.h"

namespace warpmeter::collector {
namespace {

using Attributes = const nvtxEventAttributes_t*;
using Payloads = const payload_abi::Data*;

constexpr std::size_t max_payloads_per_event = 16;

// The extension's type for each nvtxPayloadType_t.
constexpr auto simple_payload_types = std::to_array<std::uint64_t>(
    {0, payload_abi::type::uint64, payload_abi::type::int64, payload_abi::type::float64,
     payload_abi::type::uint32, payload_abi::type::int32, payload_abi::type::float32});

// NVTX reads its function tables without a lock, so this must be callable before it has been set.
std::atomic<FindNvtxSource> find_nvtx_source{[]() -> NvtxSource* { return nullptr; }};

// The handle of a domain or of a registered string is the address of its interned text.
const std::string* text_of(const void* handle) { return static_cast<const std::string*>(handle); }

// An NvtxMessage built from an NVTX call's arguments. It owns the UTF-8 copy of a wide string.
struct Message : NvtxMessage {
  std::string converted;
  payload_abi::Data simple_payload{};

  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  explicit Message(const char* ascii) { set(ascii); }
  explicit Message(const wchar_t* wide) { set(wide); }
  explicit Message(Attributes attributes) : Message(nullptr, attributes) {}
  Message(nvtxDomainHandle_t handle, Attributes attributes) {
    domain = text_of(handle);
    if (attributes == nullptr) return;
    category = attributes->category;
    if (attributes->colorType == NVTX_COLOR_ARGB) color = attributes->color;
    const nvtxMessageValue_t& value = attributes->message;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) set(value.ascii);
    if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE) set(value.unicode);
    if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED && value.registered != nullptr) {
      registered = text_of(value.registered);
      text = *registered;
    }
    const std::int32_t type = attributes->payloadType;
    if (type == payload_abi::extended_payload && attributes->reserved0 > 0) {
      set(std::bit_cast<Payloads>(attributes->payload.ullValue), attributes->reserved0);
    } else if (type > 0 && std::cmp_less(type, simple_payload_types.size())) {
      simple_payload = {simple_payload_types[type], SIZE_MAX, &attributes->payload};
      payloads = {&simple_payload, 1};
    }
  }
  Message(nvtxDomainHandle_t handle, Payloads data, std::size_t count) {
    domain = text_of(handle);
    set(data, count);
  }

  // An event with no message takes the one in its payload, or else the name of the schema.
  void set(Payloads data, std::size_t count) {
    if (data == nullptr) return;
    payloads = {data, std::min(count, max_payloads_per_event)};
    if (!text.empty()) return;
    for (const payload_abi::Data& each : payloads) {
      const auto payload = find_payload(domain, each);
      if (!payload) continue;
      if (text.empty()) text = payload->type->name;
      for_each_field(*payload, [this](const PayloadField& field) {
        if ((field.entry.flags & payload_abi::entry_flag::message) != 0)
          text = payload_text(field.value).value_or(text);
      });
    }
  }

  void set(const char* ascii) { text = ascii != nullptr ? ascii : ""; }
  void set(const wchar_t* wide) { text = converted = to_utf8(wide != nullptr ? wide : L""); }
};

template <class Result>
Result query_source(auto&& work) noexcept {
  Result result{};
  guarded([&] {
    if (NvtxSource* source = find_nvtx_source.load()()) result = work(*source);
  });
  return result;
}

void notify_source(auto&& work) noexcept {
  query_source<bool>([&](NvtxSource& source) {
    work(source);
    return true;
  });
}

template <class... Arguments>
void mark(Arguments... arguments) {
  notify_source([&](NvtxSource& source) { source.mark(Message(arguments...)); });
}

template <class... Arguments>
int push(Arguments... arguments) {
  return query_source<int>([&](NvtxSource& source) { return source.push(Message(arguments...)); });
}

template <class... Arguments>
nvtxRangeId_t start(Arguments... arguments) {
  return query_source<nvtxRangeId_t>(
      [&](NvtxSource& source) { return source.start(Message(arguments...)); });
}

int pop_with_payloads(nvtxDomainHandle_t domain, Payloads data, std::size_t count) {
  return query_source<int>(
      [&](NvtxSource& source) { return source.pop(Message(domain, data, count)); });
}
int pop_in_domain(nvtxDomainHandle_t domain) { return pop_with_payloads(domain, nullptr, 0); }
int pop() { return pop_in_domain(nullptr); }

void end_with_payloads(nvtxDomainHandle_t domain, nvtxRangeId_t range, Payloads data,
                       std::size_t count) {
  notify_source([&](NvtxSource& source) { source.end(range, Message(domain, data, count)); });
}
void end(nvtxRangeId_t range) { end_with_payloads(nullptr, range, nullptr, 0); }
void end_in_domain(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) { end(range); }

template <class Character>
void name_thread(std::uint32_t tid, const Character* name) {
  notify_source([&](NvtxSource& source) { source.name_thread(tid, Message(name).text); });
}

template <class Handle, class Character>
Handle make_handle(const Character* text) {
  const std::string* interned = nullptr;
  guarded([&] { interned = &intern(Message(text).text); });
  return reinterpret_cast<Handle>(const_cast<std::string*>(interned));
}

template <class Character>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const Character* text) {
  auto* handle = make_handle<nvtxStringHandle_t>(text);
  if (handle != nullptr) guarded([&] { register_payload_string(*text_of(handle)); });
  return handle;
}

template <class Description, std::uint64_t (*Register)(const std::string*, const Description&)>
std::uint64_t register_type(nvtxDomainHandle_t domain, const Description* description) {
  std::uint64_t id = 0;
  if (description != nullptr) guarded([&] { id = Register(text_of(domain), *description); });
  return id;
}

std::uint8_t is_domain_enabled(nvtxDomainHandle_t /*domain*/) { return 1; }

// One NVTX module's function table. NVTX turns the slots that are left unset into no-ops.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    NvtxFunctionTable slots = nullptr;
    unsigned size = 0;
    if (callbacks.GetModuleFunctionTable(module, &slots, &size) != 0) slots_ = {slots, size};
  }

  template <class Function>
  void set(unsigned id, Function* hook) const {
    if (id < slots_.size() && slots_[id] != nullptr) {
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(hook);
    }
  }

 private:
  std::span<NvtxFunctionPointer*> slots_;
};

}  // namespace

bool install_nvtx_hooks(const void* (*get_export_table)(unsigned), FindNvtxSource find_source) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  find_nvtx_source = find_source;

  const FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_MarkEx, mark<Attributes>);
  core.set(NVTX_CBID_CORE_MarkA, mark<const char*>);
  core.set(NVTX_CBID_CORE_MarkW, mark<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeStartEx, start<Attributes>);
  core.set(NVTX_CBID_CORE_RangeStartA, start<const char*>);
  core.set(NVTX_CBID_CORE_RangeStartW, start<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangeEnd, end);
  core.set(NVTX_CBID_CORE_RangePushEx, push<Attributes>);
  core.set(NVTX_CBID_CORE_RangePushA, push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePop, pop);
  core.set(NVTX_CBID_CORE_NameOsThreadA, name_thread<char>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, name_thread<wchar_t>);

  const FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, mark<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in_domain);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, make_handle<nvtxDomainHandle_t, char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, make_handle<nvtxDomainHandle_t, wchar_t>);
  return true;
}

// NVTX has called install_nvtx_hooks by now.
bool install_nvtx_extension_hooks(const payload_abi::Module& module) {
  using payload_abi::Slot;
  if (module.id != payload_abi::module_id || module.segment_count == 0 ||
      std::ranges::count(payload_abi::compatibility_ids, module.compatibility_id) == 0) {
    return false;
  }
  const std::span slots(module.segments->slots, module.segments->slot_count);
  const auto set = [&](Slot slot, auto* hook) {
    const auto index = static_cast<std::size_t>(slot);
    if (index < slots.size()) slots[index] = reinterpret_cast<std::intptr_t>(hook);
  };
  set(Slot::register_schema, &register_type<payload_abi::Schema, register_payload_schema>);
  set(Slot::register_enum, &register_type<payload_abi::Enum, register_payload_enum>);
  set(Slot::mark, &mark<nvtxDomainHandle_t, Payloads, std::size_t>);
  set(Slot::push, &push<nvtxDomainHandle_t, Payloads, std::size_t>);
  set(Slot::pop, &pop_with_payloads);
  set(Slot::start, &start<nvtxDomainHandle_t, Payloads, std::size_t>);
  set(Slot::end, &end_with_payloads);
  set(Slot::is_domain_enabled, &is_domain_enabled);
  return true;
}

}  // namespace warpmeter::collector
