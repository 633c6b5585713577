// Delegates, limits, cancellation and profiling.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "check.h"

static void runs_and_is_deleted(TfLiteInterpreter* it) {
  OK(TfLiteInterpreterAllocateTensors(it));
  WRITE(INPUT(0), float, 1, 2);
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), float, 11, 22);
  TfLiteInterpreterDelete(it);
}

static TfLiteInterpreter* with_delegate(TfLiteDelegate* delegate) {
  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreterOptions* copy = TfLiteInterpreterOptionsCopy(options);
  TfLiteInterpreterOptionsDelete(options);
  return create("offset.tflite", copy);
}

static void xnnpack_is_accepted_in_silence(void) {
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  CHECK(options.num_threads == 0 && options.flags == 3);
  options.num_threads = 2;
  TfLiteDelegate *threaded = TfLiteXNNPackDelegateCreate(&options), *plain = TfLiteXNNPackDelegateCreate(NULL);
  runs_and_is_deleted(with_delegate(threaded));

  TfLiteInterpreter* it = with_delegate(plain);
  OK(TfLiteInterpreterAllocateTensors(it));
  OK(TfLiteInterpreterModifyGraphWithDelegate(it, threaded));
  WRITE(INPUT(0), float, 0, 0);
  runs_and_is_deleted(it);
  CHECK(!messages[0]);
  TfLiteXNNPackDelegateDelete(threaded);
  TfLiteXNNPackDelegateDelete(plain);
  TfLiteXNNPackDelegateDelete(NULL);
}

// Flutter's binding has room for 24 bytes.
static void xnnpacks_defaults_fit_the_shortest_struct(void) {
#ifdef __x86_64__
  // This ABI passes a large result's address as a first argument.
  void (*into)(void*) = (void (*)(void*))(void (*)(void))TfLiteXNNPackDelegateOptionsDefault;
  uint64_t words[4] = {7, 7, 7, 7};
  into(words);
  CHECK(words[2] == 0 && words[3] == 7);
#endif
}

static void accelerators_fall_back_with_a_notice(void) {
  TfLiteNnapiDelegateOptions nnapi_options = TfLiteNnapiDelegateOptionsDefault();
  TfLiteGpuDelegateOptionsV2 gpu_options = TfLiteGpuDelegateOptionsV2Default();
  CHECK(nnapi_options.max_number_delegated_partitions == 3 && gpu_options.max_delegated_partitions == 1);
  CHECK(TFLGpuDelegateOptionsDefault().enable_quantization);
  TfLiteDelegate *nnapi = TfLiteNnapiDelegateCreate(&nnapi_options), *gpu = TfLiteGpuDelegateV2Create(&gpu_options);
  runs_and_is_deleted(with_delegate(nnapi));
  CHECK(said("the NNAPI delegate"));
  runs_and_is_deleted(with_delegate(gpu));
  CHECK(said("the GPU delegate"));
  TfLiteNnapiDelegateDelete(nnapi);
  TfLiteGpuDelegateV2Delete(gpu);

  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  runs_and_is_deleted(create("offset.tflite", options));
  CHECK(said("the NNAPI delegate"));
}

static void any_other_delegate_is_passed_over(void) {
  TfLiteDelegate* foreign = calloc(1, sizeof *foreign);
  runs_and_is_deleted(with_delegate(foreign));
  CHECK(said("other library's delegate"));
  CHECK(!with_delegate(NULL) && said("delegate is null"));

  TfLiteInterpreter* it = allocated("offset.tflite", recording());
  OK(TfLiteInterpreterModifyGraphWithDelegate(it, foreign));
  WRITE(INPUT(0), float, 3, 4);
  CHECK(said("other library's delegate"));
  OK(TfLiteInterpreterInvoke(it));
  HOLDS(OUTPUT(0), float, 13, 24);
  TfLiteInterpreterDelete(it);
  free(foreign);

  TfLiteExternalDelegateOptions options = TfLiteExternalDelegateOptionsDefault("libnpu.so");
  OK(options.insert(&options, "key", "value"));
  CHECK(options.count == 1 && !strcmp(options.values[0], "value"));
  TfLiteDelegate* external = TfLiteExternalDelegateCreate(&options);
  runs_and_is_deleted(with_delegate(external));
  CHECK(said("the external delegate"));
  TfLiteExternalDelegateDelete(external);

  TfLiteOpaqueDelegate* own = TfLiteOpaqueDelegateCreate(&(TfLiteOpaqueDelegateBuilder){.data = messages});
  CHECK(TfLiteOpaqueDelegateGetData(own) == messages);
  runs_and_is_deleted(with_delegate(own));
  CHECK(said("program's own delegate"));
  TfLiteOpaqueDelegateDelete(own);
}

static TfLiteInterpreter* limited(const char* path, FlintliteLimit limit, size_t value) {
  TfLiteInterpreterOptions* options = recording();
  OK(FlintliteInterpreterOptionsSetLimit(options, limit, value));
  FAILS(FlintliteInterpreterOptionsSetLimit(options, (FlintliteLimit)5, value), "no limit 5");
  return create(path, options);
}

static void limits_are_named(void) {
  CHECK(!limited("offset.tflite", kFlintliteLimitRank, 1) && said("axes"));
  CHECK(!limited("offset.tflite", kFlintliteLimitTensors, 2) && said("3 tensors"));
  CHECK(!limited("offset.tflite", kFlintliteLimitNodes, 0) && said("1 nodes"));
  TfLiteInterpreter* it = limited("endless.tflite", kFlintliteLimitSubgraphDepth, 0);
  FAILS(TfLiteInterpreterAllocateTensors(it), "limit of 0");
  TfLiteInterpreterDelete(it);

  it = limited("offset.tflite", kFlintliteLimitMemory, 1 << 16);
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1 << 20, 2}, 2));
  FAILS(TfLiteInterpreterAllocateTensors(it), "limit of 65536");
  OK(TfLiteInterpreterResizeInputTensor(it, 0, (int[]){1, 2}, 2));
  runs_and_is_deleted(it);
}

static atomic_bool returned;

// A cancellation from before the invoke does not count, so this one is repeated.
static void* cancel(void* it) {
  while (!returned) {
    OK(TfLiteInterpreterCancel(it));
    sched_yield();
  }
  return NULL;
}

static void cancellation_stops_an_endless_loop(void) {
  TfLiteInterpreter* it = create("endless.tflite", recording());
  FAILS(TfLiteInterpreterCancel(it), "did not enable");
  TfLiteInterpreterDelete(it);

  TfLiteInterpreterOptions* options = recording();
  OK(TfLiteInterpreterOptionsEnableCancellation(options, true));
  it = allocated("endless.tflite", options);
  WRITE(INPUT(0), bool, true);
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, cancel, it));
  CHECK(TfLiteInterpreterInvoke(it) == kTfLiteCancelled && said("cancelled"));
  returned = true;
  CHECK(!pthread_join(thread, NULL));
  OK(TfLiteInterpreterCancel(it));
  WRITE(INPUT(0), bool, false);
  OK(TfLiteInterpreterInvoke(it));
  TfLiteInterpreterDelete(it);
}

static void note_op(TfLiteTelemetryProfilerStruct* self, const char* op, uint64_t time, int64_t node,
                    int64_t subgraph) {
  (void)time;
  sprintf(self->data, "%s %d %d", op, (int)node, (int)subgraph);
}

static void the_profiler_hears_of_each_step(void) {
  TfLiteTelemetryProfilerStruct profiler = {.data = messages, .ReportOpInvokeEvent = note_op};
  TfLiteInterpreterOptions* options = recording();
  TfLiteInterpreterOptionsSetTelemetryProfiler(options, &profiler);
  TfLiteInterpreter* it = allocated("positions.tflite", options);
  OK(TfLiteInterpreterInvoke(it));
  CHECK(said("WHERE 0 0"));
  TfLiteInterpreterDelete(it);
}

int main(void) {
  CHECK(!strncmp(TfLiteVersion(), "2.", 2) && TfLiteSchemaVersion() == 3 && FlintliteVersion()[0]);
  xnnpack_is_accepted_in_silence();
  xnnpacks_defaults_fit_the_shortest_struct();
  accelerators_fall_back_with_a_notice();
  any_other_delegate_is_passed_over();
  limits_are_named();
  cancellation_stops_an_endless_loop();
  the_profiler_hears_of_each_step();
  return 0;
}
