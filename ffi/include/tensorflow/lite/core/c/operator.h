// Custom operators. c_api_opaque.h has what their callbacks can call.
#ifndef FLINTLITE_CORE_C_OPERATOR_H_
#define FLINTLITE_CORE_C_OPERATOR_H_

#include <stdint.h>
#include <stdlib.h>
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/async/c/types.h"
#include "tensorflow/lite/core/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteOperator TfLiteOperator;

// The operator serves every version of the custom op `name`. One without a name is passed over.
TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* name, int version,
                                     void* user_data);
TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* name, int version,
                                             void* user_data);
void TfLiteOperatorDelete(TfLiteOperator* op);
TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op);
const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op);
int TfLiteOperatorGetVersion(const TfLiteOperator* op);
void* TfLiteOperatorGetUserData(const TfLiteOperator* op);

// Makes a node's state. It runs once, before the node's first Prepare.
void TfLiteOperatorSetInit(
    TfLiteOperator* op, void* (*init)(TfLiteOpaqueContext* context, const char* options, size_t size));
TfLiteStatus TfLiteOperatorSetInitWithData(
    TfLiteOperator* op,
    void* (*init)(void* user_data, TfLiteOpaqueContext* context, const char* options, size_t size));

// Runs once for each Init, when the interpreter is deleted.
void TfLiteOperatorSetFree(
    TfLiteOperator* op, void (*free)(TfLiteOpaqueContext* context, void* state));
TfLiteStatus TfLiteOperatorSetFreeWithData(
    TfLiteOperator* op,
    void (*free)(void* user_data, TfLiteOpaqueContext* context, void* state));

// Resizes each output, or makes it dynamic. Otherwise an output has the shape in the file.
void TfLiteOperatorSetPrepare(
    TfLiteOperator* op, TfLiteStatus (*prepare)(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));
TfLiteStatus TfLiteOperatorSetPrepareWithData(
    TfLiteOperator* op,
    TfLiteStatus (*prepare)(void* user_data, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));

// Computes the outputs, and resizes the dynamic ones first.
void TfLiteOperatorSetInvoke(
    TfLiteOperator* op, TfLiteStatus (*invoke)(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));
TfLiteStatus TfLiteOperatorSetInvokeWithData(
    TfLiteOperator* op,
    TfLiteStatus (*invoke)(void* user_data, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));

// Not supported: both report that, and the second fails.
void TfLiteOperatorSetAsyncKernel(
    TfLiteOperator* op, TfLiteAsyncKernel* (*kernel)(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));
TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator* op,
    TfLiteAsyncKernel* (*kernel)(void* user_data, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node));

// A permission that Flintlite does not use.
void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
