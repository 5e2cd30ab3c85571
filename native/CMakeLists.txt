cmake_minimum_required(VERSION 3.19)
set(CMAKE_OSX_DEPLOYMENT_TARGET 13.3 CACHE STRING "The oldest macOS, as in llama.cpp's own releases")
project(pilotlight LANGUAGES CXX)

# scripts/build/native.ts fetches the pinned llama.cpp and passes these in.
set(LLAMA_SOURCE "" CACHE PATH "llama.cpp's source")
set(LLAMA_LIBRARIES "" CACHE STRING "The shared llama and ggml libraries built from that source. Empty: compile them")
set(LLAMA_COMMON "" CACHE STRING "With those, the shared llama-common library")
set(LLAMA_RELEASE "" CACHE STRING "The release that both come from")
if(NOT LLAMA_SOURCE)
  message(FATAL_ERROR "LLAMA_SOURCE is not set. Build with `npm run build`.")
endif()

# Everything to ship lands here, with any generator.
set(OUTPUT_FOLDER "${CMAKE_BINARY_DIR}/$<CONFIG>")

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN")
endif()

function(configure_target name)
  set_target_properties(${name} PROPERTIES
    CXX_STANDARD 17
    CXX_STANDARD_REQUIRED ON
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "${OUTPUT_FOLDER}")
  target_compile_definitions(${name} PRIVATE LLAMA_RELEASE="${LLAMA_RELEASE}")
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-Wall -Wextra>)
endfunction()

function(configure_addon name)
  configure_target(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".node")
  target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_JS_INC} ${LLAMA_SOURCE}/include ${LLAMA_SOURCE}/ggml/include)
  target_compile_definitions(${name} PRIVATE
    NAPI_CPP_EXCEPTIONS
    NODE_ADDON_API_CPP_EXCEPTIONS_ALL
    # Electron's V8 refuses buffers that point at native memory.
    NODE_API_NO_EXTERNAL_BUFFERS_ALLOWED)
  target_link_libraries(${name} PRIVATE ${ARGN} ${CMAKE_JS_LIB})

  # cmake-js gives these flags to SHARED libraries only, and this is a MODULE.
  if(MSVC)
    # With the hook in CMAKE_JS_SRC, this finds Node-API in a host that is not named node.exe.
    target_link_options(${name} PRIVATE /DELAYLOAD:NODE.EXE)
    target_link_libraries(${name} PRIVATE delayimp)
  elseif(APPLE)
    target_link_options(${name} PRIVATE LINKER:-undefined,dynamic_lookup)
  endif()
endfunction()

if(WIN32)
  include(cmake/windows.cmake)
endif()
if(LLAMA_LIBRARIES)
  add_library(pilotlight-barrier MODULE barrier/barrier.cpp barrier/prebuilt.cpp)
  configure_target(pilotlight-barrier)
else()
  include(cmake/llama.cmake)
  set(LLAMA_LIBRARIES llama)
  set(LLAMA_COMMON llama-common)
endif()

add_library(pilotlight MODULE
  addon.cpp
  backends.cpp
  constraint.cpp
  context.cpp
  device_weights.cpp
  engine.cpp
  estimate.cpp
  gpu_check.cpp
  host_copy.cpp
  kept_logits.cpp
  js_steps.cpp
  lifetime.cpp
  log.cpp
  logits.cpp
  model.cpp
  opened_model.cpp
  read_ahead.cpp
  run.cpp
  sampling.cpp
  state_buffers.cpp
  tensor_files.cpp
  tokenizer.cpp
  vocabulary.cpp
  vocabulary_excerpt.cpp
  ${CMAKE_JS_SRC})

configure_addon(pilotlight ${LLAMA_LIBRARIES})
target_include_directories(pilotlight SYSTEM PRIVATE ${LLAMA_SOURCE}/src ${LLAMA_SOURCE}/ggml/src)
# Without it, GCC will not vectorise a loop that compares floats and then computes with the result.
set_source_files_properties(logits.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-trapping-math>)

if(TARGET pilotlight-barrier)
  target_compile_definitions(pilotlight PRIVATE BARRIER_LIBRARY="$<TARGET_FILE_NAME:pilotlight-barrier>")
  target_link_libraries(pilotlight PRIVATE ${CMAKE_DL_LIBS})
endif()

add_library(templates MODULE templates/addon.cpp lifetime.cpp ${CMAKE_JS_SRC})
configure_addon(templates ${LLAMA_COMMON} ${LLAMA_LIBRARIES})
target_include_directories(templates SYSTEM PRIVATE ${LLAMA_SOURCE} ${LLAMA_SOURCE}/common)
