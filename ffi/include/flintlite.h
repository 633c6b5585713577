// The whole API: TensorFlow Lite's, and what Flintlite adds to it.
#ifndef FLINTLITE_FLINTLITE_H_
#define FLINTLITE_FLINTLITE_H_

#include "tensorflow/lite/core/c/c_api.h"
#include "tensorflow/lite/core/c/c_api_experimental.h"
#include "tensorflow/lite/core/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/coreml/coreml_delegate.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"
#include "tensorflow/lite/delegates/gpu/metal_delegate.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate_c_api.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/profiling/telemetry/c/profiler.h"

#ifdef __cplusplus
extern "C" {
#endif

const char* FlintliteVersion(void);

typedef enum FlintliteLimit {
  kFlintliteLimitMemory = 0,    // bytes of tensors, scratch, state and packed weights
  kFlintliteLimitRank,          // axes of one tensor
  kFlintliteLimitTensors,       // tensors in the file
  kFlintliteLimitNodes,         // nodes in the file, and nodes planned
  kFlintliteLimitSubgraphDepth  // subgraph calls inside one another
} FlintliteLimit;

// Past a limit, creating, allocating or invoking fails with a message that names it.
TfLiteStatus FlintliteInterpreterOptionsSetLimit(TfLiteInterpreterOptions* options,
                                                 FlintliteLimit limit, size_t value);

// As TfLiteInterpreterCancel, for an allocation in progress.
TfLiteStatus FlintliteInterpreterCancelAllocation(const TfLiteInterpreter* interpreter);

#ifdef __cplusplus
}
#endif

#endif
