// Custom ops that read TfLiteContext and TfLiteNode, on the models that operators.c describes.
#include "check.h"

static int inits;
static int frees;
static int threads;

static void* init(TfLiteContext* context, const char* options, size_t size) {
  CHECK(context && size == 1 && options[0] == 3);
  inits++;
  return calloc(1, sizeof(int));
}

static void release(TfLiteContext* context, void* invokes) {
  CHECK(context);
  frees++;
  free(invokes);
}

static TfLiteStatus prepare(TfLiteContext* context, TfLiteNode* node) {
  threads = context->recommended_num_threads;
  TfLiteIntArrayFree(node->temporaries);
  node->temporaries = TfLiteIntArrayCreate(1);
  TF_LITE_ENSURE_STATUS(context->AddTensors(context, 1, node->temporaries->data));
  const TfLiteTensor* x = &context->tensors[node->inputs->data[0]];
  TfLiteTensor* work = &context->tensors[node->temporaries->data[0]];
  CHECK(!strcmp(x->name, "x"));
  TF_LITE_ENSURE_EQ(context, x->dims->size, 1);
  work->type = kTfLiteInt32;
  work->allocation_type = kTfLiteArenaRw;
  TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, work, TfLiteIntArrayCopy(x->dims)));
  return context->ResizeTensor(context, &context->tensors[node->outputs->data[0]], TfLiteIntArrayCopy(x->dims));
}

// Adds the constant once for each invoke so far.
static TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* x = &context->tensors[node->inputs->data[0]];
  const TfLiteTensor* constant = context->GetTensor(context, node->inputs->data[1]);
  TfLiteTensor* work = &context->tensors[node->temporaries->data[0]];
  int invokes = ++*(int*)node->user_data;
  for (int i = 0; i < x->dims->data[0]; i++) work->data.i32[i] = x->data.i32[i] + invokes * *constant->data.i32;
  memcpy(context->tensors[node->outputs->data[0]].data.raw, work->data.raw, work->bytes);
  return kTfLiteOk;
}

static const TfLiteRegistration mine = {.init = init, .free = release, .prepare = prepare, .invoke = invoke};

static void keeps_its_state_across_resizes(TfLiteInterpreterOptions* options) {
  inits = frees = 0;
  TfLiteInterpreter* it = allocated("custom_ints.tflite", options);
  WRITE(INPUT(0), int32_t, 1, 2);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), int32_t, 101, 102);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1, 1}, 2));
  FAILS(TfLiteInterpreterAllocateTensors(it), "x->dims->size is 2, not 1");
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){3}, 1));
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), int32_t, 1, 2, 3);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), int32_t, 201, 202, 203);
  CHECK(inits == 1 && frees == 0);
  TfLiteInterpreterDelete(it);
  CHECK(frees == 1);
}

static TfLiteInterpreterOptions* registered(void) {
  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsAddCustomOp(options, "Unused", &mine, 1, 1);
  TfLiteInterpreterOptionsAddCustomOp(options, "Mine", &mine, 1, 1);
  return options;
}

static const TfLiteRegistration* find(void* registration, const char* name, int version) {
  return !strcmp(name, "Mine") && version == 1 ? registration : NULL;
}

static void a_resolver_supplies_an_op(void) {
  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsSetOpResolver(options, NULL, find, (void*)&mine);
  keeps_its_state_across_resizes(options);
}

static int threads_with(int count, bool nnapi) {
  TfLiteInterpreterOptions* options = registered();
  TfLiteInterpreterOptionsSetNumThreads(options, count);
  TfLiteInterpreterOptionsSetUseNNAPI(options, nnapi);
  TfLiteInterpreterDelete(allocated("custom_ints.tflite", options));
  return threads;
}

static void a_thread_count_wins_over_an_accelerators(void) {
  CHECK(threads_with(-1, false) == 1 && threads_with(0, true) == 1 && threads_with(5, true) == 5);
  CHECK(threads_with(-1, true) >= 1 && threads <= 4);
}

int main(void) {
  keeps_its_state_across_resizes(registered());
  a_resolver_supplies_an_op();
  a_thread_count_wins_over_an_accelerators();
  return 0;
}
