# The version is HIP's. Source that was written for an earlier one builds with this.
set(PACKAGE_VERSION 7.2.0)
if(PACKAGE_FIND_VERSION VERSION_LESS 7.3)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
