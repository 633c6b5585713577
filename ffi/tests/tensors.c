// Models, tensors, strings and signatures.
#include "check.h"

static void handles_survive_resizes(void) {
  TfLiteInterpreter* it = create("offset.tflite", recording());
  TfLiteTensor* x = INPUT(0);
  const TfLiteTensor* y = OUTPUT(0);
  CHECK(TfLiteInterpreterGetInputTensorCount(it) == 1 && TfLiteInterpreterGetOutputTensorCount(it) == 1);
  CHECK(!strcmp(TfLiteTensorName(x), "x") && TfLiteTensorType(x) == kTfLiteFloat32);
  CHECK(!TfLiteTensorData(x) && TfLiteTensorByteSize(x) == 8);
  FAILS(TfLiteInterpreterInvoke(it), "not allocated");
  FAILS(TfLiteTensorCopyFromBuffer(x, (float[2]){0}, 8), "not allocated");

  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){2, 2}, 2));
  OK(TfLiteInterpreterAllocateTensors(it));
  void* address = TfLiteTensorData(y);
  CHECK((uintptr_t)TfLiteTensorData(x) % 64 == 0 && TfLiteTensorDim(y, 0) == 2);
  WRITE(x, float, 1, 2, 3, 4);
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteInterpreterInvoke(it));
  float result[4];
  OK(TfLiteTensorCopyToBuffer(y, result, sizeof result));
  CHECK(result[3] == 24 && address == TfLiteTensorData(y) && x == INPUT(0));
  FAILS(TfLiteTensorCopyToBuffer(y, result, 4), "has 16 bytes, not 4");
  FAILS(TfLiteTensorCopyFromBuffer(x, result, 4), "has 16 bytes, not 4");

  CHECK(x->data.f[2] == 3 && x->dims->data[0] == 2 && x->dims_signature->data[0] == -1);
  CHECK(x->allocation_type == kTfLiteArenaRw && x->bytes == 16 && !strcmp(x->name, "x"));
  CHECK(TfLiteInterpreterGetTensor(it, TfLiteInterpreterOutputTensorIndices(it)[0]) == y);
  CHECK(TfLiteInterpreterInputTensorIndices(it)[0] == TfLiteInterpreterGetInputTensorIndex(it, 0));
  FAILS(TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetTensor(it, 1), result, 8), "is a constant");

  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1, 3}, 2));
  CHECK(!TfLiteTensorData(x) && !TfLiteTensorData(y));
  FAILS(TfLiteInterpreterAllocateTensors(it), "node 0 (ADD)");
  OK(TfLiteInterpreterResizeInputTensor(it, 0, NULL, 0));
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(x, float, 1);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(y, float, 11, 21);
  TfLiteInterpreterDelete(it);
}

static void models_load_from_memory_or_say_why_not(void) {
  static char bytes[4096];
  FILE* file = fopen("offset.tflite", "rb");
  size_t size = fread(bytes + 1, 1, sizeof bytes - 1, file);
  fclose(file);
  TfLiteModel* misaligned = TfLiteModelCreate(bytes + 1, size);
  TfLiteInterpreter* it = TfLiteInterpreterCreate(misaligned, NULL);
  TfLiteModelDelete(misaligned);
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), float, 1, 2);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), float, 11, 22);
  TfLiteInterpreterDelete(it);

  CHECK(!TfLiteModelCreateWithErrorReporter(bytes + 1, size / 2, record, messages) && messages[0]);
  CHECK(!TfLiteModelCreateWithErrorReporter(NULL, 9, record, messages) && said("is null"));
  CHECK(!TfLiteModelCreateFromFileWithErrorReporter("100%s%n", record, messages) && said("100%s%n"));
}

static void bad_arguments_are_errors(void) {
  TfLiteInterpreter* it = allocated("offset.tflite", recording());
  CHECK(!INPUT(1) && !INPUT(-1) && !OUTPUT(1) && !TfLiteInterpreterGetTensor(it, -1));
  CHECK(TfLiteTensorDim(INPUT(0), 2) == -1 && TfLiteInterpreterGetOutputTensorIndex(it, 1) == -1);
  FAILS(TfLiteInterpreterResizeInputTensor(it, 1, (int[]){1}, 1), "no input 1");
  FAILS(TfLiteInterpreterResizeInputTensor(it, -1, (int[]){1}, 1), "no input -1");
  FAILS(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){-1}, 1), "negative");
  FAILS(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1}, -1), "negative");
  FAILS(TfLiteInterpreterResizeInputTensor(it, 0, NULL, 1), "is null");
  FAILS(TfLiteTensorCopyFromBuffer(INPUT(0), NULL, 8), "is null");
  FAILS(TfLiteTensorCopyToBuffer(INPUT(0), NULL, 8), "is null");
  FAILS(TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor*)INPUT(0), "a", 1), "not strings");
  FAILS(TfLiteTensorRealloc(4, INPUT(0)), "not dynamic");
  OK(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);

  CHECK(!TfLiteModelCreateFromFile(NULL) && !TfLiteInterpreterCreate(NULL, NULL));
  CHECK(TfLiteInterpreterInvoke(NULL) && TfLiteSignatureRunnerInvoke(NULL) && TfLiteInterpreterCancel(NULL));
  CHECK(TfLiteTensorCopyToBuffer(NULL, messages, 1) && !TfLiteInterpreterGetInputTensor(NULL, 0));
  CHECK(!TfLiteTensorData(NULL) && !TfLiteTensorName(NULL) && TfLiteTensorType(NULL) == kTfLiteNoType);
  TfLiteInterpreterOptionsSetNumThreads(NULL, 2);
  TfLiteInterpreterDelete(NULL);
  TfLiteModelDelete(NULL);
}

static void types_and_quantization_are_tflites(void) {
  TfLiteInterpreter* it = create("swap_rows.tflite", NULL);
  const TfLiteType types[] = {kTfLiteFloat32, kTfLiteInt32, kTfLiteUInt8, kTfLiteInt64,  kTfLiteString,
                              kTfLiteBool,    kTfLiteInt16, kTfLiteInt8,  kTfLiteFloat16};
  for (int i = 0; i < 9; i++) CHECK(TfLiteTensorType(INPUT(i)) == types[i]);
  CHECK(!strcmp(TfLiteTypeGetName(kTfLiteBFloat16), "BFLOAT16"));
  TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(OUTPUT(2));
  CHECK(params.scale == 0.5f && params.zero_point == 3 && TfLiteTensorQuantizationParams(INPUT(0)).scale == 0);
  TfLiteAffineQuantization* table = TfLiteOpaqueTensorGetQuantization((TfLiteOpaqueTensor*)INPUT(2)).params;
  CHECK(table->scale->size == 1 && table->scale->data[0] == 0.5f && table->zero_point->data[0] == 3);

  // The count fits, so the shape is kept.
  OK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)INPUT(4), (const char*[]){"a", "", "cc", "d"}, 4,
                                    (int[]){1, 0, 2, 1}));
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(TfLiteTensorNumDims(OUTPUT(4)) == 2 && has_string(OUTPUT(4), 0, "cc") && has_string(OUTPUT(4), 3, ""));
  TfLiteInterpreterDelete(it);
}

static void strings_of_another_count_keep_the_other_inputs(void) {
  TfLiteInterpreter* it = allocated("pick.tflite", recording());
  TfLiteOpaqueTensor* words = (TfLiteOpaqueTensor*)INPUT(0);
  WRITE(INPUT(1), int32_t, 2);
  OK(TfLiteOpaqueTensorWriteStrings(words, (const char*[]){"a", "b", "c"}, 3, (int[]){1, 1, 1}));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(has_string(OUTPUT(0), 0, "c") && TfLiteOpaqueTensorGetStringCount(words) == 3);
  FAILS(TfLiteOpaqueTensorGetString(words, 3, &(const char*){0}, &(int){0}), "no string 3");

  OK(TfLiteOpaqueTensorWriteString(words, "only", 4));
  FAILS(TfLiteInterpreterInvoke(it), "index 2");
  WRITE(INPUT(1), int32_t, 0);
  WRITE(INPUT(0), int32_t, 1, 12, 14, 'h' | 'i' << 8);
  OK(TfLiteInterpreterInvoke(it));
  CHECK(has_string(OUTPUT(0), 0, "hi"));
  FAILS(TfLiteTensorCopyFromBuffer(INPUT(0), (int32_t[]){1, 12, 99}, 12), "offsets");

  // go-tflite frees the struct's own fields, and puts its memory there.
  int32_t own[] = {1, 12, 14, 'g' | 'o' << 8};
  TfLiteTensor* input = INPUT(0);
  CHECK(input->allocation_type == kTfLiteDynamic);
  free(input->data.raw);
  free(input->dims);
  input->dims = malloc(2 * sizeof(int));
  input->dims->size = input->dims->data[0] = 1;
  input->data.i32 = own;
  input->bytes = sizeof own;
  input->allocation_type = kTfLiteMmapRo;
  OK(TfLiteInterpreterInvoke(it));
  CHECK(has_string(OUTPUT(0), 0, "go"));
  TfLiteInterpreterDelete(it);
}

static void dynamic_outputs_follow_each_invoke(void) {
  TfLiteInterpreter* it = allocated("positions.tflite", NULL);
  const TfLiteTensor* positions = OUTPUT(0);
  CHECK(!TfLiteTensorData(positions) && positions->allocation_type == kTfLiteDynamic);
  CHECK(TfLiteTensorByteSize(positions) == 8 && INPUT(0)->dims_signature->size == 0);
  WRITE(INPUT(0), bool, false, true, false);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(positions, int64_t, 1);
  WRITE(INPUT(0), bool, true, true, true);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(positions, int64_t, 0, 1, 2);
  CHECK(positions->dims->data[0] == 3);
  TfLiteInterpreterDelete(it);
}

static void signatures_go_by_name(void) {
  TfLiteInterpreter* it = create("signatures.tflite", recording());
  CHECK(TfLiteInterpreterGetSignatureCount(it) == 2 && !TfLiteInterpreterGetSignatureKey(it, 2));
  CHECK(!TfLiteInterpreterGetSignatureRunner(it, "other") && said("no signature \"other\""));
  TfLiteSignatureRunner* first = TfLiteInterpreterGetSignatureRunner(it, NULL);
  CHECK(TfLiteSignatureRunnerGetInputTensor(first, "value") == INPUT(0));
  const char* name = TfLiteSignatureRunnerGetInputName(first, 0);
  TfLiteSignatureRunnerDelete(first);
  CHECK(!strcmp(name, "value"));

  TfLiteSignatureRunner* pick = TfLiteInterpreterGetSignatureRunner(it, TfLiteInterpreterGetSignatureKey(it, 1));
  CHECK(TfLiteSignatureRunnerGetInputCount(pick) == 2 && TfLiteSignatureRunnerGetOutputCount(pick) == 1);
  CHECK(!strcmp(TfLiteSignatureRunnerGetOutputName(pick, 0), "result"));
  CHECK(!TfLiteSignatureRunnerGetInputTensor(pick, "words") && said("only [\"at\", \"list\"]"));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(pick, NULL, NULL, 0), "no input");
  OK(TfLiteSignatureRunnerResizeInputTensor(pick, "at", (int[]){2}, 1));
  FAILS(TfLiteSignatureRunnerInvoke(pick), "not allocated");
  OK(TfLiteSignatureRunnerAllocateTensors(pick));
  OK(TfLiteOpaqueTensorWriteStrings((TfLiteOpaqueTensor*)TfLiteSignatureRunnerGetInputTensor(pick, "list"),
                                    (const char*[]){"a", "b"}, 2, (int[]){1, 1}));
  WRITE(TfLiteSignatureRunnerGetInputTensor(pick, "at"), int32_t, 1, 0);
  OK(TfLiteSignatureRunnerInvoke(pick));
  TfLiteInterpreterDelete(it);
  CHECK(has_string(TfLiteSignatureRunnerGetOutputTensor(pick, "result"), 1, "a"));
  TfLiteSignatureRunnerDelete(pick);
}

static void variables_persist_until_reset(void) {
  TfLiteInterpreter* it = allocated("total.tflite", NULL);
  WRITE(INPUT(0), float, 2);
  OK(TfLiteInterpreterInvoke(it));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(TfLiteInterpreterGetVariableTensorCount(it) == 1 && !TfLiteInterpreterGetVariableTensor(it, 1));
  HOLDS(TfLiteInterpreterGetVariableTensor(it, 0), float, 4);
  OK(TfLiteInterpreterResetVariableTensors(it));
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), float, 2);
  TfLiteInterpreterDelete(it);
}

static void tensors_can_live_in_the_callers_memory(void) {
  _Alignas(8) float x[2] = {1, 2}, y[2];
  TfLiteInterpreter* it = allocated("offset.tflite", recording());
  OK(TfLiteInterpreterSetCustomAllocationForTensor(it, 0, &(TfLiteCustomAllocation){x, sizeof x}, 0));
  OK(TfLiteInterpreterSetCustomAllocationForTensor(it, 2, &(TfLiteCustomAllocation){y, sizeof y}, 0));
  FAILS(TfLiteInterpreterSetCustomAllocationForTensor(it, 1, &(TfLiteCustomAllocation){x, 8}, 0), "tensor 1");
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteInterpreterInvoke(it));
  CHECK(y[0] == 11 && y[1] == 22 && TfLiteTensorData(OUTPUT(0)) == y);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){2, 2}, 2));
  CHECK(!TfLiteTensorData(INPUT(0)));
  FAILS(TfLiteInterpreterAllocateTensors(it), "needs 16 bytes");
  TfLiteInterpreterDelete(it);
}

int main(void) {
  handles_survive_resizes();
  models_load_from_memory_or_say_why_not();
  bad_arguments_are_errors();
  types_and_quantization_are_tflites();
  strings_of_another_count_keep_the_other_inputs();
  dynamic_outputs_follow_each_invoke();
  signatures_go_by_name();
  variables_persist_until_reset();
  tensors_can_live_in_the_callers_memory();
  return 0;
}
