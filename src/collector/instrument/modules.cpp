#include "collector/instrument/modules.h"

#include <utility>

#include "base/error.h"

namespace warpmeter::instrument {
namespace {

thread_local std::weak_ptr<ModuleImage> latest_image;

}  // namespace

const sass::Cubin& ModuleImage::cubin() {
  if (!cubin_) cubin_.emplace(bytes_);
  return *cubin_;
}

void ModuleImage::read_lines() {
  try {
    if (!std::exchange(lines_read_, true)) lines_ = sass::LineTable(cubin());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): counts are then shown by offset
  }
}

void Modules::loaded(CUcontext context, std::uint32_t id, sass::ByteView bytes) {
  auto image = std::make_shared<ModuleImage>(context, bytes);
  latest_image = image;
  const std::scoped_lock lock(mutex_);
  images_[id] = std::move(image);
}

void Modules::unloading(std::uint32_t id) {
  const std::scoped_lock lock(mutex_);
  if (const auto image = images_.extract(id)) {
    image.mapped()->unloaded = true;
    ++generation_;
  }
}

void Modules::context_ending(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(images_, [&](const auto& entry) {
    if (entry.second->context == context) entry.second->unloaded = true;
    return entry.second->context == context;
  });
  ended_.push_back(context);
  ++generation_;
}

std::shared_ptr<ModuleImage> Modules::take_latest() {
  return std::exchange(latest_image, {}).lock();
}

std::vector<std::shared_ptr<ModuleImage>> Modules::images_in(CUcontext context) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<ModuleImage>> found;
  for (const auto& [id, image] : images_) {
    if (image->context == context) found.push_back(image);
  }
  return found;
}

std::vector<CUcontext> Modules::ended_after(std::size_t known) const {
  const std::scoped_lock lock(mutex_);
  return {ended_.begin() + static_cast<std::ptrdiff_t>(known), ended_.end()};
}

}  // namespace warpmeter::instrument
