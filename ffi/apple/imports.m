// scripts/build-apple.sh compiles this against the frameworks. Each module must give what TensorFlow
// Lite's Swift and Objective-C sources take from it.

@import TensorFlowLiteCMetal;

TfLiteDelegate* metal(void) {
  TFLGpuDelegateOptions options = TFLGpuDelegateOptionsDefault();
  options.wait_type = TFLGpuDelegateWaitTypePassive;
  return TFLGpuDelegateCreate(&options);
}

@import TensorFlowLiteCCoreML;

TfLiteDelegate* core_ml(void) {
  return TfLiteCoreMlDelegateCreate(&(TfLiteCoreMlDelegateOptions){.enabled_devices = TfLiteCoreMlDelegateAllDevices});
}

#import <TensorFlowLiteC/TensorFlowLiteC.h>
#import <TensorFlowLiteC/c_api.h>
#import <TensorFlowLiteC/c_api_experimental.h>
#import <TensorFlowLiteC/common.h>
#import <TensorFlowLiteC/xnnpack_delegate.h>

TfLiteInterpreter* load(const char* path) { return TfLiteInterpreterCreate(TfLiteModelCreateFromFile(path), NULL); }
