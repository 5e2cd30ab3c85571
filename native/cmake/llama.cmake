# Compiles llama.cpp for a platform that has no prebuilt libraries that we can use.
enable_language(C)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# One package runs on every processor of its platform, and loads its back ends at run time.
set(GGML_NATIVE OFF CACHE BOOL "")
set(GGML_BACKEND_DL ON CACHE BOOL "")
set(GGML_CPU_ALL_VARIANTS ON CACHE BOOL "")
# OpenMP would be one more library to ship, and the addon keeps a thread pool of its own.
set(GGML_OPENMP OFF CACHE BOOL "")
set(GGML_BLAS OFF CACHE BOOL "")
if(APPLE)
  set(GGML_METAL ON CACHE BOOL "")
  set(GGML_METAL_EMBED_LIBRARY ON CACHE BOOL "")
elseif(WIN32)
  set(GGML_VULKAN ON CACHE BOOL "")
endif()

# Edits the build's own checkout of llama.cpp, once.
function(edit_source name pattern replacement)
  set(path ${LLAMA_SOURCE}/${name})
  file(READ ${path} before)
  if(before MATCHES "pilotlight")
    return()
  endif()
  string(REGEX REPLACE "${pattern}" "${replacement}" after "${before}")
  if(after STREQUAL before)
    message(FATAL_ERROR "${name} has changed. Bring its edit in ${CMAKE_CURRENT_FUNCTION_LIST_FILE} up to date.")
  endif()
  file(WRITE ${path} "${after}")
endfunction()

# ggml's barrier only calls ours, which is added to each CPU back end below.
edit_source(ggml/src/ggml-cpu/ggml-cpu.c
  "(\nvoid ggml_barrier\\([^\n]*\n *int n_threads = [^\n]*\n)"
  "\nvoid pilotlight_barrier(int threads);\\1    pilotlight_barrier(n_threads);\n    return;\n")
# These two variants need GCC 14, and differ only in SME, which only KleidiAI's kernels use.
edit_source(ggml/src/CMakeLists.txt "ggml_add_cpu_backend_variant\\(armv9\\.2_" "# left out by pilotlight: ")

set(BUILD_SHARED_LIBS ON)
add_subdirectory(${LLAMA_SOURCE}/ggml ggml)

foreach(backend ${GGML_AVAILABLE_BACKENDS})
  if(backend MATCHES "^ggml-cpu")
    target_sources(${backend} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/barrier/barrier.cpp)
  endif()
endforeach()

# llama itself goes into the addon: as a DLL it would not export the tensor map that device_weights.cpp needs.
set(BUILD_SHARED_LIBS OFF)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
# For its chat templates. The linker leaves out its downloader, which nothing calls.
set(LLAMA_BUILD_COMMON ON)
set(LLAMA_OPENSSL OFF)
set(LLAMA_SUBPROCESS OFF)
add_subdirectory(${LLAMA_SOURCE} llama EXCLUDE_FROM_ALL)

foreach(library ggml ggml-base ${GGML_AVAILABLE_BACKENDS})
  # A version would make the plain name a symbolic link, which a .vsix cannot hold.
  set_property(TARGET ${library} PROPERTY VERSION)
  set_property(TARGET ${library} PROPERTY SOVERSION)
  set_target_properties(${library} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${OUTPUT_FOLDER}"
    RUNTIME_OUTPUT_DIRECTORY "${OUTPUT_FOLDER}")
endforeach()
if(APPLE)
  # Each back end is shipped one folder below ggml-base.
  set_target_properties(${GGML_AVAILABLE_BACKENDS} PROPERTIES INSTALL_RPATH "@loader_path/..")
endif()
