#include "collector/nvtx/hooks.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <span>

#include "collector/guard.h"
#include "collector/session.h"

namespace warpmeter::collector {
namespace {

using Attributes = const nvtxEventAttributes_t*;

// NVTX reads its function tables without a lock, so this must be callable before it has been set.
std::atomic<FindNvtxSource> find_nvtx_source{[]() -> NvtxSource* { return nullptr; }};

// The handle of a domain or of a registered string is the address of its interned text.
const std::string* text_of(const void* handle) { return static_cast<const std::string*>(handle); }

// An NvtxMessage built from an NVTX call's arguments. It owns the UTF-8 copy of a wide string.
struct Message : NvtxMessage {
  std::string converted;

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
      text = *text_of(value.registered);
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

int pop_in_domain(nvtxDomainHandle_t domain) {
  return query_source<int>([&](NvtxSource& source) { return source.pop(text_of(domain)); });
}
int pop() { return pop_in_domain(nullptr); }

void end(nvtxRangeId_t range) {
  notify_source([&](NvtxSource& source) { source.end(range); });
}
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
  return make_handle<nvtxStringHandle_t>(text);
}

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

}  // namespace warpmeter::collector
