// The types that every part of the API uses.
#ifndef FLINTLITE_CORE_C_C_API_TYPES_H_
#define FLINTLITE_CORE_C_C_API_TYPES_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef TFL_CAPI_EXPORT
#define TFL_CAPI_EXPORT
#endif

// Flintlite returns Ok, Error and Cancelled.
typedef enum TfLiteStatus {
  kTfLiteOk = 0,
  kTfLiteError,
  kTfLiteDelegateError,
  kTfLiteApplicationError,
  kTfLiteDelegateDataNotFound,
  kTfLiteDelegateDataWriteError,
  kTfLiteDelegateDataReadError,
  kTfLiteUnresolvedOps,
  kTfLiteCancelled,
  kTfLiteOutputShapeNotKnown
} TfLiteStatus;

typedef enum {
  kTfLiteNoType = 0,
  kTfLiteFloat32,
  kTfLiteInt32,
  kTfLiteUInt8,
  kTfLiteInt64,
  kTfLiteString,
  kTfLiteBool,
  kTfLiteInt16,
  kTfLiteComplex64,
  kTfLiteInt8,
  kTfLiteFloat16,
  kTfLiteFloat64,
  kTfLiteComplex128,
  kTfLiteUInt64,
  kTfLiteResource,
  kTfLiteVariant,
  kTfLiteUInt32,
  kTfLiteUInt16,
  kTfLiteInt4,
  kTfLiteBFloat16,
  kTfLiteInt2,
  kTfLiteUInt4,
  kTfLiteFloat8E4M3FN,
  kTfLiteFloat8E5M2
} TfLiteType;

// real = scale * (integer - zero_point). Both are 0 unless one pair serves the whole tensor.
typedef struct TfLiteQuantizationParams {
  float scale;
  int32_t zero_point;
} TfLiteQuantizationParams;

typedef struct TfLiteTensor TfLiteTensor;
typedef struct TfLiteDelegate TfLiteDelegate;
typedef TfLiteDelegate TfLiteOpaqueDelegate;
typedef struct TfLiteOpaqueContext TfLiteOpaqueContext;
typedef struct TfLiteOpaqueNode TfLiteOpaqueNode;
typedef struct TfLiteOpaqueTensor TfLiteOpaqueTensor;

#ifdef __cplusplus
}
#endif

#endif
