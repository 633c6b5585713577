// Variables, caller-owned memory, profiling, and calls that older clients make.
#ifndef FLINTLITE_CORE_C_C_API_EXPERIMENTAL_H_
#define FLINTLITE_CORE_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/lite/core/c/c_api.h"
#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter, int32_t index);
int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter, int32_t index);
TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner);

// The state of recurrent ops.
int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter);
TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter, int32_t index);
TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);

// Puts an input or an output in the caller's memory, which must be aligned to 8 bytes and last until
// it is replaced or the interpreter is deleted. State and the other tensors are kept.
TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(
    TfLiteInterpreter* interpreter, int tensor_index, const TfLiteCustomAllocation* allocation,
    int64_t flags);

// It must outlive the interpreter.
struct TfLiteTelemetryProfilerStruct;
void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions* options,
                                                  struct TfLiteTelemetryProfilerStruct* profiler);

// As TfLiteInterpreterOptionsAddDelegate. If that adds threads, the tensors' data may move.
TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                      TfLiteDelegate* delegate);

// As adding NNAPI's delegate.
void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable);

// Every tensor is in the CPU's memory, so these change nothing, and setting a buffer handle fails.
void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options, bool enable);
void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow);
TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                         int tensor_index);
TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int tensor_index,
                                              TfLiteBufferHandle* handle, TfLiteOpaqueDelegate** delegate);
TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor* tensor,
                                              TfLiteBufferHandle handle, TfLiteOpaqueDelegate* delegate);

// The same as TfLiteInterpreterCreate.
TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options);

// Flintlite's own kernel runs all the same, with a notice if the model uses the op.
void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options, TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version);
// Copies the name and the registration.
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version);

// TfLiteInterpreterCreate asks a resolver for version 1 of each custom op in the model, and never for
// a builtin op.
void TfLiteInterpreterOptionsSetOpResolver(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration* (*find_custom)(void* user_data, const char* op, int version),
    void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV1(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V1* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V1* (*find_custom)(void* user_data, const char* op, int version),
    void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV2(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V2* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V2* (*find_custom)(void* user_data, const char* op, int version),
    void* user_data);
void TfLiteInterpreterOptionsSetOpResolverV3(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V3* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V3* (*find_custom)(void* user_data, const char* op, int version),
    void* user_data);
void TfLiteInterpreterOptionsSetOpResolverExternal(
    TfLiteInterpreterOptions* options,
    const TfLiteOperator* (*find_builtin)(void* user_data, int op, int version),
    const TfLiteOperator* (*find_custom)(void* user_data, const char* op, int version),
    void* user_data);
void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions* options,
    const TfLiteOperator* (*find_builtin)(void* user_data, int op, int version),
    const TfLiteOperator* (*find_custom)(void* user_data, const char* op, int version),
    const TfLiteRegistration* (*builtin_fallback)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration* (*custom_fallback)(void* user_data, const char* op, int version),
    void* user_data);

#ifdef __cplusplus
}
#endif

#endif
