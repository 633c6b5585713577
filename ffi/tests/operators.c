// Custom operators. The models call "Mine" on an input and a constant 100, with the option byte 3.
#include "check.h"

#define IN(index) TfLiteOpaqueNodeGetInput(context, node, index)
#define OUT TfLiteOpaqueNodeGetOutput(context, node, 0)

typedef TfLiteStatus Step(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node);

static TfLiteStatus resize(TfLiteOpaqueContext* context, TfLiteOpaqueTensor* tensor, int length) {
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  dims->data[0] = length;
  return TfLiteOpaqueContextResizeTensor(context, tensor, dims);
}

static int32_t* ints(const TfLiteOpaqueTensor* tensor) { return TfLiteOpaqueTensorData(tensor); }

// Deletes the operator.
static TfLiteInterpreter* with_operator(const char* path, TfLiteOperator* op) {
  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsAddOperator(options, op);
  TfLiteInterpreter* it = create(path, options);
  TfLiteOperatorDelete(op);
  return it;
}

static TfLiteInterpreter* with_steps(const char* path, Step* prepare, Step* invoke) {
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Mine", 1, NULL);
  TfLiteOperatorSetPrepare(op, prepare);
  TfLiteOperatorSetInvoke(op, invoke);
  return with_operator(path, op);
}

static void* scale_init(void* live, TfLiteOpaqueContext* context, const char* options, size_t size) {
  CHECK(context && size == 1);
  ++*(int*)live;
  return memcpy(malloc(1), options, 1);
}

static void scale_free(void* live, TfLiteOpaqueContext* context, void* factor) {
  CHECK(context);
  --*(int*)live;
  free(factor);
}

static TfLiteStatus scale_prepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  TF_LITE_OPAQUE_ENSURE_TYPES_EQ(context, TfLiteOpaqueTensorType(IN(0)), kTfLiteInt32);
  TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueTensorNumDims(IN(0)), 1);
  CHECK(TfLiteOpaqueNodeNumberOfInputs(node) == 2 && TfLiteOpaqueNodeNumberOfOutputs(node) == 1 && !IN(2));
  CHECK(TfLiteOpaqueTensorGetAllocationType(IN(1)) == kTfLiteMmapRo && *ints(IN(1)) == 100);
  int length = TfLiteOpaqueTensorDim(IN(0), 0), index;
  TfLiteOpaqueTensorBuilder* builder = TfLiteOpaqueTensorBuilderCreate();
  OK(TfLiteOpaqueContextAddTensor(context, TfLiteOpaqueTensorBuilderSetType(builder, kTfLiteInt32), &index));
  TfLiteOpaqueTensorBuilderDelete(builder);
  OK(TfLiteOpaqueNodeSetTemporaries(node, &index, 1));
  OK(resize(context, TfLiteOpaqueContextGetOpaqueTensor(context, index), length));
  return resize(context, OUT, length);
}

static TfLiteStatus scale_invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const int* temporaries;
  int count;
  OK(TfLiteOpaqueNodeTemporaries(node, &temporaries, &count));
  int32_t* work = ints(TfLiteOpaqueContextGetOpaqueTensor(context, temporaries[count - 1]));
  for (int i = 0; i < TfLiteOpaqueTensorDim(OUT, 0); i++) {
    work[i] = ints(IN(0))[i] * *(char*)TfLiteOpaqueNodeGetUserData(node) + *ints(IN(1));
  }
  return TfLiteOpaqueTensorCopyFromBuffer(OUT, work, TfLiteOpaqueTensorByteSize(OUT));
}

static void an_operator_has_options_state_and_temporaries(void) {
  int live = 0;
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Mine", 2, &live);
  CHECK(TfLiteOperatorGetVersion(op) == 2 && !strcmp(TfLiteOperatorGetCustomName(op), "Mine"));
  CHECK(TfLiteOperatorGetUserData(op) == &live && TfLiteOperatorGetBuiltInCode(op) == kTfLiteBuiltinCustom);
  OK(TfLiteOperatorSetInitWithData(op, scale_init));
  OK(TfLiteOperatorSetFreeWithData(op, scale_free));
  TfLiteOperatorSetPrepare(op, scale_prepare);
  TfLiteOperatorSetInvoke(op, scale_invoke);
  TfLiteInterpreter* it = with_operator("custom_ints.tflite", op);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1, 1}, 2));
  FAILS(TfLiteInterpreterAllocateTensors(it), "TfLiteOpaqueTensorNumDims(IN(0)) is 2, not 1");
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){3}, 1));
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), int32_t, 1, 2, 3);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), int32_t, 103, 106, 109);
  CHECK(live == 1);
  TfLiteInterpreterDelete(it);
  CHECK(live == 0);
}

static TfLiteStatus make_dynamic(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  TfLiteOpaqueTensorSetAllocationTypeToDynamic(OUT);
  return kTfLiteOk;
}

// The second value, as many times as the first says.
static TfLiteStatus repeat(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  if (resize(context, OUT, ints(IN(0))[0])) return kTfLiteError;
  for (int i = 0; i < ints(IN(0))[0]; i++) ints(OUT)[i] = ints(IN(0))[1];
  return kTfLiteOk;
}

static void only_a_dynamic_output_is_resized_in_invoke(void) {
  TfLiteInterpreter* it = with_steps("custom_ints.tflite", make_dynamic, repeat);
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), int32_t, -1, 7);
  FAILS(TfLiteInterpreterInvoke(it), "negative");
  WRITE(INPUT(0), int32_t, 3, 7);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), int32_t, 7, 7, 7);
  TfLiteInterpreterDelete(it);

  it = with_steps("custom_ints.tflite", NULL, repeat);
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), int32_t, 3, 7);
  FAILS(TfLiteInterpreterInvoke(it), "made dynamic");
  WRITE(INPUT(0), int32_t, 2, 7);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), int32_t, 7, 7);
  TfLiteInterpreterDelete(it);
}

static TfLiteStatus last_string(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const char* start;
  int length;
  OK(TfLiteOpaqueTensorGetString(IN(0), TfLiteOpaqueTensorGetStringCount(IN(0)) - 1, &start, &length));
  return TfLiteOpaqueTensorWriteString(OUT, start, length);
}

static void an_operator_reads_and_writes_strings(void) {
  TfLiteInterpreter* it = with_steps("custom_strings.tflite", NULL, last_string);
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)INPUT(0), (const char*[]){"a", "bc"}, 2, (int[]){1, 2}));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(TfLiteTensorDim(OUTPUT(0), 0) == 1 && has_string(OUTPUT(0), 0, "bc"));
  TfLiteInterpreterDelete(it);
}

// More integers and floats than any calling convention has registers for.
static TfLiteStatus complain(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  (void)node;
  TfLiteOpaqueContextReportError(context, "%s %g %d %d %d %d %d %lld %d %g %g %g %g %g %g %g %g %d%%", "x", .5, 1,
                                 2, 3, 4, 5, 1LL << 40, 7, 1., 2., 3., 4., 5., 6., 7., 8.5, 100);
  return kTfLiteError;
}

static void failures_reach_the_reporter(void) {
  TfLiteInterpreter* it = with_steps("custom_ints.tflite", NULL, complain);
  OK(TfLiteInterpreterAllocateTensors(it));
  FAILS(TfLiteInterpreterInvoke(it), "x 0.5 1 2 3 4 5 1099511627776 7 1 2 3 4 5 6 7 8.5 100%subgraph 0, node 0 (Mine)");
  TfLiteInterpreterDelete(it);

  it = with_steps("custom_ints.tflite", NULL, NULL);
  OK(TfLiteInterpreterAllocateTensors(it));
  FAILS(TfLiteInterpreterInvoke(it), "has no Invoke");
  TfLiteInterpreterDelete(it);

  CHECK(!create("custom_ints.tflite", recording()) && said("Mine"));
  it = with_operator("offset.tflite", TfLiteOperatorCreate(kTfLiteBuiltinAdd, NULL, 1, NULL));
  CHECK(it && said("runs its own ADD"));
  TfLiteInterpreterDelete(it);
  CHECK(!with_operator("offset.tflite", NULL) && said("operator is null"));
}

static void int_arrays_compare_by_value(void) {
  TfLiteIntArray* a = TfLiteIntArrayCreate(2);
  a->data[1] = 5;
  TfLiteIntArray* b = TfLiteIntArrayCopy(a);
  CHECK(TfLiteIntArrayEqual(a, b) && TfLiteIntArrayEqualsArray(b, 2, (int[]){0, 5}));
  CHECK(!TfLiteIntArrayEqual(a, NULL) && !TfLiteIntArrayEqualsArray(b, 1, (int[]){0}) && !TfLiteIntArrayCreate(-1));
  TfLiteIntArrayFree(a);
  TfLiteIntArrayFree(b);
}

int main(void) {
  an_operator_has_options_state_and_temporaries();
  only_a_dynamic_output_is_resized_in_invoke();
  an_operator_reads_and_writes_strings();
  failures_reach_the_reporter();
  int_arrays_compare_by_value();
  return 0;
}
