#include "collector/nvtx/hooks.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <span>

#include "collector/guard.h"
#include "collector/session.h"

namespace warpmeter::collector {
namespace {

using Attributes = const nvtxEventAttributes_t*;

// The handle of a domain or a registered string is the address of its text.
const std::string* text_of(const void* handle) { return static_cast<const std::string*>(handle); }

// Holds converted text for as long as the message that points at it.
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
Result with_log(auto&& work) noexcept {
  Result result{};
  guarded([&] {
    if (Session* session = Session::current()) result = work(session->nvtx());
  });
  return result;
}

void on_log(auto&& work) noexcept {
  with_log<bool>([&](NvtxLog& log) {
    work(log);
    return true;
  });
}

template <class... Arguments>
void mark(Arguments... arguments) {
  on_log([&](NvtxLog& log) { log.mark(Message(arguments...)); });
}

template <class... Arguments>
int push(Arguments... arguments) {
  return with_log<int>([&](NvtxLog& log) { return log.push(Message(arguments...)); });
}

template <class... Arguments>
nvtxRangeId_t start(Arguments... arguments) {
  return with_log<nvtxRangeId_t>([&](NvtxLog& log) { return log.start(Message(arguments...)); });
}

int pop_in(nvtxDomainHandle_t domain) {
  return with_log<int>([&](NvtxLog& log) { return log.pop(text_of(domain)); });
}
int pop() { return pop_in(nullptr); }

void end(nvtxRangeId_t range) {
  on_log([&](NvtxLog& log) { log.end(range); });
}
void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) { end(range); }

template <class Character>
void name_thread(std::uint32_t tid, const Character* name) {
  on_log([&](NvtxLog& log) { log.name_thread(tid, Message(name).text); });
}

template <class Handle, class Character>
Handle make_handle(const Character* text) {
  const std::string* kept = nullptr;
  guarded([&] { kept = &intern(Message(text).text); });
  return reinterpret_cast<Handle>(const_cast<std::string*>(kept));
}

template <class Character>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const Character* text) {
  return make_handle<nvtxStringHandle_t>(text);
}

// NVTX turns the functions that are left unset into ones that do nothing.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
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

bool install_nvtx_hooks(const void* (*get_export_table)(unsigned)) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;

  const Table core(*callbacks, NVTX_CB_MODULE_CORE);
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

  const Table domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, mark<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push<nvtxDomainHandle_t, Attributes>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, make_handle<nvtxDomainHandle_t, char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, make_handle<nvtxDomainHandle_t, wchar_t>);
  return true;
}

}  // namespace warpmeter::collector
