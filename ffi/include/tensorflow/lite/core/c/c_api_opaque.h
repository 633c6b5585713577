// Strings, and what a custom operator's callbacks can call.
//
// A TfLiteTensor* can be cast to a TfLiteOpaqueTensor*. An operator sees only its own node: its tensors'
// indices are not those of the file.
#ifndef FLINTLITE_CORE_C_C_API_OPAQUE_H_
#define FLINTLITE_CORE_C_C_API_OPAQUE_H_

#include <stdarg.h>
#include <stddef.h>
#include "tensorflow/lite/core/c/c_api.h"
#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Tensors. In an operator, all but constants and dynamic tensors have data only during Invoke.

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t axis);
// The rank is 0 if the file has no signature for the shape; the lengths are then the shape's.
TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor, int32_t* rank);
TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t axis,
                                               int32_t* length);
int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor* tensor);
size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor);
void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor);
const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor);
TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor* tensor);
TfLiteAllocationStrategy TfLiteOpaqueTensorGetAllocationStrategy(const TfLiteOpaqueTensor* tensor);
TfLiteRunStability TfLiteOpaqueTensorGetBufferAddressStability(const TfLiteOpaqueTensor* tensor);
TfLiteRunStability TfLiteOpaqueTensorGetDataStability(const TfLiteOpaqueTensor* tensor);
TfLiteRunStep TfLiteOpaqueTensorGetDataKnownStep(const TfLiteOpaqueTensor* tensor);
TfLiteRunStep TfLiteOpaqueTensorGetShapeKnownStep(const TfLiteOpaqueTensor* tensor);
TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor);
TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* data, size_t size);
TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* data, size_t size);
// In Prepare: says that Invoke will give this output its shape.
void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor);

// ---- Strings. They are not terminated.

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** string, int* length);
// The shape is kept if it has `count` elements, and otherwise becomes [count].
TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* strings,
                                            int count, const int* lengths);
TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* string, int length);

// ---- Nodes.

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node);
int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node);
// NULL for an input that the model omits.
const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int index);
TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int index);
// What Init returned.
void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node);
// NULL: a custom op has none.
void* TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode* node);
TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data,
                                                  int* size);
// Indices for TfLiteOpaqueContextGetOpaqueTensor.
int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode* node, int index);
int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode* node, int index);
TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode* node, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode* node, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode* node, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode* node, const int* indices, int count);

// ---- Contexts.

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context, int index);
// The context holds one node, and its name is empty.
size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext* context);
size_t TfLiteOpaqueContextGetNumNodes(const TfLiteOpaqueContext* context);
const char* TfLiteOpaqueContextGetName(const TfLiteOpaqueContext* context);
// Fails if the model has no metadata of that name.
TfLiteStatus TfLiteOpaqueContextGetMetadata(TfLiteOpaqueContext* context, const char* name,
                                            const char** data, size_t* size);
// Frees `dims`, whether or not it succeeds.
TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context, TfLiteOpaqueTensor* tensor,
                                             TfLiteIntArray* dims);
TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext* context, TfLiteType type,
                                              size_t* bytes);
// As printf; messages are cut at 1,023 bytes.
void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...);
void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format, va_list args);

// ---- Temporaries. One gets its memory when it is resized, and keeps it until Free.

typedef struct TfLiteOpaqueTensorBuilder TfLiteOpaqueTensorBuilder;

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderCreate(void);
void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder* builder);
TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder* builder,
                                                            TfLiteType type);
TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetAllocationType(
    TfLiteOpaqueTensorBuilder* builder, TfLiteAllocationType allocation_type);
// For kTfLiteDynamic: a block from malloc, which the tensor will own.
TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder* builder,
                                                            void* data);
TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantizationParams(
    TfLiteOpaqueTensorBuilder* builder, TfLiteQuantizationParams params);
// The tensor will own its table and that table's arrays, which must come from malloc.
TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantization(TfLiteOpaqueTensorBuilder* builder,
                                                                    TfLiteQuantization quantization);
// A callback that adds more than 32 must get its tensors again.
TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext* context,
                                          TfLiteOpaqueTensorBuilder* builder, int* index);

// ---- Delegates. A program's own is passed over as any other is, so its callbacks never run, and the
// calls on a whole graph, which they would make, fail.

typedef struct TfLiteOpaqueDelegateBuilder {
  void* data;
  TfLiteStatus (*Prepare)(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate, void* data);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate,
                                       void* data, TfLiteBufferHandle handle, TfLiteOpaqueTensor* tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate,
                                     void* data, TfLiteBufferHandle handle, TfLiteOpaqueTensor* tensor);
  void (*FreeBufferHandle)(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate, void* data,
                           TfLiteBufferHandle* handle);
  int64_t flags;
} TfLiteOpaqueDelegateBuilder;

TfLiteOpaqueDelegate* TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder* builder);
void* TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate* delegate);
void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate* delegate);

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext* context, TfLiteIntArray** plan);
TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext* context, int index,
                                                       TfLiteOpaqueNode** node, TfLiteOperator** op);
TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(const TfLiteOpaqueContext* context,
                                                        const TfLiteOpaqueNode* node, int* file,
                                                        int64_t* offset, int64_t* size);
TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext* context, TfLiteOperator* op, const TfLiteIntArray* nodes,
    TfLiteOpaqueDelegate* delegate);
TfLiteStatus TfLiteOpaqueContextGetInputs(const TfLiteOpaqueContext* context, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueContextGetOutputs(const TfLiteOpaqueContext* context, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueContextGetVariables(const TfLiteOpaqueContext* context, const int** indices,
                                             int* count);
TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(TfLiteOpaqueContext* context, int subgraph,
                                                       TfLiteOpaqueContext** acquired);
TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(TfLiteOpaqueContext* context, int subgraph);
TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(TfLiteOpaqueContext* context, int subgraph);

// ---- Checks that report, and return kTfLiteError from the callback.

#define TF_LITE_OPAQUE_KERNEL_LOG(context, ...) TfLiteOpaqueContextReportError(context, __VA_ARGS__)
#define TF_LITE_OPAQUE_MAYBE_KERNEL_LOG TF_LITE_OPAQUE_KERNEL_LOG

#define FLINTLITE_ENSURE_(context, condition, ...)          \
  do {                                                      \
    if (!(condition)) {                                     \
      TfLiteOpaqueContextReportError(context, __VA_ARGS__); \
      return kTfLiteError;                                  \
    }                                                       \
  } while (0)

#define TF_LITE_OPAQUE_ENSURE_MSG(context, condition, message) \
  FLINTLITE_ENSURE_(context, condition, "%s:%d: %s", __FILE__, __LINE__, message)
#define TF_LITE_OPAQUE_ENSURE(context, condition) \
  TF_LITE_OPAQUE_ENSURE_MSG(context, condition, "expected " #condition)
#define TF_LITE_OPAQUE_ENSURE_EQ(context, a, b)                                                \
  FLINTLITE_ENSURE_(context, (a) == (b), "%s:%d: %s is %lld, not %lld", __FILE__, __LINE__, #a, \
                    (long long)(a), (long long)(b))
#define TF_LITE_OPAQUE_ENSURE_TYPES_EQ(context, a, b)                                      \
  FLINTLITE_ENSURE_(context, (a) == (b), "%s:%d: %s is %s, not %s", __FILE__, __LINE__, #a, \
                    TfLiteTypeGetName(a), TfLiteTypeGetName(b))
#define TF_LITE_OPAQUE_ENSURE_NEAR(context, a, b, epsilon) \
  TF_LITE_OPAQUE_ENSURE(context, (a) - (b) <= (epsilon) && (b) - (a) <= (epsilon))

#ifdef __cplusplus
}
#endif

#endif
