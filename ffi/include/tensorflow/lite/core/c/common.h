// The structs whose fields clients and TfLiteRegistration ops read.
#ifndef FLINTLITE_CORE_C_COMMON_H_
#define FLINTLITE_CORE_C_COMMON_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "tensorflow/lite/core/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define kTfLiteOptionalTensor (-1)

typedef struct TfLiteIntArray {
  int size;
  int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[];
} TfLiteFloatArray;

TfLiteIntArray* TfLiteIntArrayCreate(int size);
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array);
int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b);
int TfLiteIntArrayEqualsArray(const TfLiteIntArray* a, int size, const int values[]);
size_t TfLiteIntArrayGetSizeInBytes(int size);
void TfLiteIntArrayFree(TfLiteIntArray* array);

TfLiteFloatArray* TfLiteFloatArrayCreate(int size);
TfLiteFloatArray* TfLiteFloatArrayCopy(const TfLiteFloatArray* array);
int TfLiteFloatArrayGetSizeInBytes(int size);
void TfLiteFloatArrayFree(TfLiteFloatArray* array);

const char* TfLiteTypeGetName(TfLiteType type);

typedef struct TfLiteComplex64 { float re, im; } TfLiteComplex64;
typedef struct TfLiteComplex128 { double re, im; } TfLiteComplex128;
typedef struct TfLiteFloat16 { uint16_t data; } TfLiteFloat16;
typedef struct TfLiteBFloat16 { uint16_t data; } TfLiteBFloat16;

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization = 0,
  kTfLiteAffineQuantization
} TfLiteQuantizationType;

// One scale and zero point, or one for each index of an axis.
typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray* scale;
  TfLiteIntArray* zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void* params;  // a TfLiteAffineQuantization, or NULL
} TfLiteQuantization;

typedef union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  bool* b;
  int8_t* int8;
  uint8_t* uint8;
  int16_t* i16;
  uint16_t* ui16;
  int32_t* i32;
  uint32_t* u32;
  int64_t* i64;
  uint64_t* u64;
  TfLiteFloat16* f16;
  TfLiteBFloat16* bf16;
  float* f;
  double* f64;
  TfLiteComplex64* c64;
  TfLiteComplex128* c128;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone = 0,
  kTfLiteMmapRo,             // a constant
  kTfLiteArenaRw,
  kTfLiteArenaRwPersistent,  // a variable
  kTfLiteDynamic,            // its size may change at every invoke
  kTfLitePersistentRo,
  kTfLiteCustom              // in the caller's memory
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };

// A client may replace `data`, `bytes` and `dims` of a string input. An operator may set a temporary's
// type and, in Prepare, an output's `allocation_type`. Every other field is for reading.
struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void* allocation;  // the library's own
  const char* name;
  TfLiteDelegate* delegate;  // NULL
  TfLiteBufferHandle buffer_handle;
  bool data_is_stale;
  bool is_variable;
  TfLiteQuantization quantization;
  struct TfLiteSparsity* sparsity;       // NULL
  const TfLiteIntArray* dims_signature;  // empty, or the shape with -1 for resizable axes
};

// For a string input, or an operator's dynamic output or temporary.
TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor);
TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor* tensor, bool keep_data);
void TfLiteTensorDataFree(TfLiteTensor* tensor);
// Frees what the tensor had, and takes `dims`, and `data` if that is dynamic.
void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams params, char* data, size_t bytes,
                       TfLiteAllocationType allocation_type, const void* allocation, bool is_variable,
                       TfLiteTensor* tensor);
// Copies the data, the type and the shape. Both must have the same size in bytes.
TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* from, TfLiteTensor* to);

typedef enum TfLiteAllocationStrategy {
  kTfLiteAllocationStrategyUnknown,
  kTfLiteAllocationStrategyNone,
  kTfLiteAllocationStrategyMMap,
  kTfLiteAllocationStrategyArena,
  kTfLiteAllocationStrategyMalloc,
  kTfLiteAllocationStrategyNew
} TfLiteAllocationStrategy;

typedef enum TfLiteRunStability {
  kTfLiteRunStabilityUnknown,
  kTfLiteRunStabilityUnstable,
  kTfLiteRunStabilitySingleRun,
  kTfLiteRunStabilityAcrossRuns
} TfLiteRunStability;

typedef enum TfLiteRunStep {
  kTfLiteRunStepUnknown,
  kTfLiteRunStepInit,
  kTfLiteRunStepPrepare,
  kTfLiteRunStepEval
} TfLiteRunStep;

// Each follows from the allocation type.
TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor* tensor);
TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor* tensor);
TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor* tensor);
TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor* tensor);
TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor* tensor);

typedef struct TfLiteCustomAllocation {
  void* data;
  size_t bytes;
} TfLiteCustomAllocation;

typedef enum TfLiteCustomAllocationFlags {
  kTfLiteCustomAllocationFlagsNone = 0,
  kTfLiteCustomAllocationFlagsSkipAlignCheck
} TfLiteCustomAllocationFlags;

// ---- Custom ops that read these structs. operator.h says when each callback runs.

typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteRegistration TfLiteRegistration;

typedef struct TfLiteNode {
  TfLiteIntArray* inputs;  // indices of the context's tensors, or kTfLiteOptionalTensor
  TfLiteIntArray* outputs;
  TfLiteIntArray* intermediates;  // empty
  TfLiteIntArray* temporaries;    // the op may free and replace it
  void* user_data;                // what init returned
  void* builtin_data;             // NULL
  const void* custom_initial_data;
  int custom_initial_data_size;
  TfLiteDelegate* delegate;  // NULL
  bool might_have_side_effect;
} TfLiteNode;

// Each node has its own, which holds only that node's tensors. The calls on a whole graph fail.
struct TfLiteContext {
  size_t tensors_size;
  TfLiteStatus (*GetExecutionPlan)(TfLiteContext* context, TfLiteIntArray** plan);
  TfLiteTensor* tensors;
  void* impl_;
  // Frees `dims`, whether or not it succeeds.
  TfLiteStatus (*ResizeTensor)(TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims);
  void (*ReportError)(TfLiteContext* context, const char* format, ...);
  // Adds temporaries. After more than 32 in one callback, `tensors` may have moved.
  TfLiteStatus (*AddTensors)(TfLiteContext* context, int count, int* first_index);
  TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext* context, int index, TfLiteNode** node,
                                         TfLiteRegistration** registration);
  TfLiteStatus (*ReplaceNodeSubsetsWithDelegateKernels)(TfLiteContext* context, TfLiteRegistration registration,
                                                        const TfLiteIntArray* nodes, TfLiteDelegate* delegate);
  int recommended_num_threads;
  void* (*GetExternalContext)(TfLiteContext* context, int type);  // gives NULL
  void (*SetExternalContext)(TfLiteContext* context, int type, void* external);
  bool allow_fp32_relax_to_fp16;
  void* profiler;
  void* micro_[5];  // NULL: the calls of TensorFlow Lite Micro
  TfLiteStatus (*PreviewDelegatePartitioning)(TfLiteContext* context, const TfLiteIntArray* nodes,
                                              void* partitions, int* count);
  TfLiteTensor* (*GetTensor)(const TfLiteContext* context, int index);
  void* GetEvalTensor;  // NULL
  TfLiteStatus (*GetModelMetadata)(const TfLiteContext* context, const char* name, const char** data,
                                   size_t* size);
  TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext* context, int subgraph, TfLiteContext** acquired);
  TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext* context, int subgraph);
};

#define FLINTLITE_REGISTRATION_V1_                                                \
  void* (*init)(TfLiteContext* context, const char* options, size_t size);        \
  void (*free)(TfLiteContext* context, void* state);                              \
  TfLiteStatus (*prepare)(TfLiteContext* context, TfLiteNode* node);              \
  TfLiteStatus (*invoke)(TfLiteContext* context, TfLiteNode* node);               \
  const char* (*profiling_string)(const TfLiteContext* context, const TfLiteNode* node); \
  int32_t builtin_code;                                                           \
  const char* custom_name;                                                        \
  int version;
#define FLINTLITE_REGISTRATION_V2_ FLINTLITE_REGISTRATION_V1_ struct TfLiteOperator* registration_external;
#define FLINTLITE_REGISTRATION_V3_ \
  FLINTLITE_REGISTRATION_V2_ struct TfLiteAsyncKernel* (*async_kernel)(TfLiteContext* context, TfLiteNode* node);

// Only the first four fields are read, and `registration_external` if `invoke` is NULL.
struct TfLiteRegistration { FLINTLITE_REGISTRATION_V3_ uint64_t inplace_operator; };
typedef struct TfLiteRegistration_V1 { FLINTLITE_REGISTRATION_V1_ } TfLiteRegistration_V1;
typedef struct TfLiteRegistration_V2 { FLINTLITE_REGISTRATION_V2_ } TfLiteRegistration_V2;
typedef struct TfLiteRegistration_V3 { FLINTLITE_REGISTRATION_V3_ } TfLiteRegistration_V3;

// Its callbacks are never called.
struct TfLiteDelegate {
  void* data_;
  TfLiteStatus (*Prepare)(TfLiteContext* context, TfLiteDelegate* delegate);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate,
                                       TfLiteBufferHandle handle, TfLiteTensor* tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate,
                                     TfLiteBufferHandle handle, TfLiteTensor* tensor);
  void (*FreeBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle* handle);
  int64_t flags;
  struct TfLiteOpaqueDelegateBuilder* opaque_delegate_builder;
};

// Every field is zero.
TfLiteDelegate TfLiteDelegateCreate(void);

// ---- Checks that report, and return kTfLiteError from the callback.

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError(context, __VA_ARGS__)
#define TF_LITE_MAYBE_KERNEL_LOG(context, ...)             \
  do {                                                     \
    if (context) TF_LITE_KERNEL_LOG(context, __VA_ARGS__); \
  } while (0)

#define TF_LITE_ENSURE_MSG(context, condition, ...) \
  do {                                              \
    if (!(condition)) {                             \
      TF_LITE_KERNEL_LOG(context, __VA_ARGS__);     \
      return kTfLiteError;                          \
    }                                               \
  } while (0)
#define TF_LITE_ENSURE(context, condition) \
  TF_LITE_ENSURE_MSG(context, condition, "%s:%d: expected %s", __FILE__, __LINE__, #condition)
#define TF_LITE_ENSURE_EQ(context, a, b)                                                         \
  TF_LITE_ENSURE_MSG(context, (a) == (b), "%s:%d: %s is %lld, not %lld", __FILE__, __LINE__, #a, \
                     (long long)(a), (long long)(b))
#define TF_LITE_ENSURE_TYPES_EQ(context, a, b)                                               \
  TF_LITE_ENSURE_MSG(context, (a) == (b), "%s:%d: %s is %s, not %s", __FILE__, __LINE__, #a, \
                     TfLiteTypeGetName(a), TfLiteTypeGetName(b))
#define TF_LITE_ENSURE_STATUS(call)                               \
  do {                                                            \
    const TfLiteStatus flintlite_status = (call);                 \
    if (flintlite_status != kTfLiteOk) return flintlite_status;   \
  } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

#ifdef __cplusplus
}
#endif

#endif
