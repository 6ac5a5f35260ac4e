// For nvcc alone. CUDA's runtime goes by the array's format and not the view's, both to check the
// filter and the read mode and to decide whether integers stay integers. So the driver makes views.
#pragma once
#include <cuda.h>

#include "texture_storage.h"

inline cudaError_t create_view(cudaTextureObject_t* texture, const Storage& storage, cudaResourceViewDesc view,
                               cudaTextureDesc desc, bool gives_integers) {
  CUDA_RESOURCE_DESC resource{CUresourcetype(storage.resource.resType)};
  if (storage.layout.memory == InArray) resource.res.array.hArray = CUarray(storage.resource.res.array.array);
  else resource.res.mipmap.hMipmappedArray = CUmipmappedArray(storage.resource.res.mipmap.mipmap);

  CUDA_TEXTURE_DESC sampler{};
  for (int axis = 0; axis < 3; axis++) sampler.addressMode[axis] = CUaddress_mode(desc.addressMode[axis]);
  std::copy_n(desc.borderColor, 4, sampler.borderColor);
  sampler.filterMode = CUfilter_mode(desc.filterMode), sampler.mipmapFilterMode = CUfilter_mode(desc.mipmapFilterMode);
  sampler.flags = CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | (gives_integers ? CU_TRSF_READ_AS_INTEGER : 0) |
                  (desc.normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) | (desc.sRGB ? CU_TRSF_SRGB : 0);
  sampler.maxAnisotropy = desc.maxAnisotropy, sampler.mipmapLevelBias = desc.mipmapLevelBias;
  sampler.minMipmapLevelClamp = desc.minMipmapLevelClamp, sampler.maxMipmapLevelClamp = desc.maxMipmapLevelClamp;

  // The driver refuses the format "none", so it gets the array's own.
  int format = view.format;
  for (int n = 0; !format; n++)
    if (formats()[n].name() == storage.format.name()) format = n + 1;
  // It starts a view of cubes at face `firstLayer`, but counts whole cubes from there to `lastLayer`.
  unsigned first = view.firstLayer * slices_per_layer(storage.layout.shape);
  unsigned last = first + view.lastLayer - view.firstLayer;
  CUDA_RESOURCE_VIEW_DESC window{CUresourceViewFormat(format), view.width, view.height, view.depth,
                                 view.firstMipmapLevel, view.lastMipmapLevel, first, last};

  decltype(&cuTexObjectCreate) create;
  OK(cudaGetDriverEntryPointByVersion("cuTexObjectCreate", (void**)&create, 12000, cudaEnableDefault));
  return cudaError_t(create(texture, &resource, &sampler, &window));
}
