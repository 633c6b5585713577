// Flintlite's own kernels take XNNPACK's place. This delegate only passes on its thread count.
#ifndef FLINTLITE_DELEGATES_XNNPACK_XNNPACK_DELEGATE_H_
#define FLINTLITE_DELEGATES_XNNPACK_XNNPACK_DELEGATE_H_

#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 1
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 2
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 4

typedef struct {
  int32_t num_threads;  // used if it is more than the interpreter's
  uint32_t flags;       // only FORCE_FP16 has an effect, and the later fields have none
  struct TfLiteXNNPackDelegateWeightsCache* weights_cache;
  bool handle_variable_ops;
  const char* weight_cache_file_path;
} TfLiteXNNPackDelegateOptions;

// Some bindings' struct ends before `weight_cache_file_path`, so that field is left uninitialised.
TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
// `options` may be NULL.
TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);
// NULL.
void* TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate* delegate);

// A cache holds nothing: the interpreters of one model share their packed weights without one.
struct TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreate(void);
struct TfLiteXNNPackDelegateWeightsCache* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t size);
bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(struct TfLiteXNNPackDelegateWeightsCache* cache);
bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(struct TfLiteXNNPackDelegateWeightsCache* cache);
void TfLiteXNNPackDelegateWeightsCacheDelete(struct TfLiteXNNPackDelegateWeightsCache* cache);
// False.
bool TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider(void);
const char* TfLiteXNNPackDelegateInMemoryFilePath(void);

#ifdef __cplusplus
}
#endif

#endif
