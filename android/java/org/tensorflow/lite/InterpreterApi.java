package org.tensorflow.lite;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.tensorflow.lite.acceleration.ValidatedAccelerationConfig;

/**
 * Runs a model. Calls from several threads take turns.
 *
 * <p>An input or an output is a nested array, a Buffer, or for inputs a boxed scalar or a String. An
 * array of another shape resizes its input; a Buffer must have the tensor's size. Outputs are written
 * at a buffer's position, and a null output is skipped.
 */
public interface InterpreterApi extends AutoCloseable {
  /** How an interpreter runs. */
  class Options {
    /** Where the runtime comes from. */
    public enum TfLiteRuntime {
      FROM_APPLICATION_ONLY,
      FROM_SYSTEM_ONLY,
      PREFER_SYSTEM_OVER_APPLICATION
    }

    /** Only {@link Interpreter.Options} can set it. */
    boolean allowFp16;

    private int numThreads = -1;
    private boolean useXnnpack = true;
    private boolean useNnapi;
    private boolean cancellable;
    private TfLiteRuntime runtime = TfLiteRuntime.FROM_APPLICATION_ONLY;
    private ValidatedAccelerationConfig accelerationConfig;
    private final List<Delegate> delegates = new ArrayList<>();
    private final List<DelegateFactory> delegateFactories = new ArrayList<>();

    public Options() {}

    public Options(Options other) {
      allowFp16 = other.allowFp16;
      numThreads = other.numThreads;
      useXnnpack = other.useXnnpack;
      useNnapi = other.useNnapi;
      cancellable = other.cancellable;
      runtime = other.runtime;
      accelerationConfig = other.accelerationConfig;
      delegates.addAll(other.delegates);
      delegateFactories.addAll(other.delegateFactories);
    }

    /** From 1 to 64. The default, -1, means 1; with an accelerator, the big cores, up to four. */
    public Options setNumThreads(int numThreads) {
      this.numThreads = numThreads;
      return this;
    }

    public int getNumThreads() {
      return numThreads;
    }

    /** Changes nothing: Flintlite's own kernels always run. */
    public Options setUseXNNPACK(boolean useXnnpack) {
      this.useXnnpack = useXnnpack;
      return this;
    }

    public boolean getUseXNNPACK() {
      return useXnnpack;
    }

    /** The model runs on the CPU all the same, with a notice in the log. */
    public Options setUseNNAPI(boolean useNnapi) {
      this.useNnapi = useNnapi;
      return this;
    }

    public boolean getUseNNAPI() {
      return useNnapi;
    }

    /** Allows {@link Interpreter#setCancelled}. */
    public Options setCancellable(boolean cancellable) {
      this.cancellable = cancellable;
      return this;
    }

    public boolean isCancellable() {
      return cancellable;
    }

    /** Whichever is asked for, the Flintlite in the app runs the model. */
    public Options setRuntime(TfLiteRuntime runtime) {
      this.runtime = runtime;
      return this;
    }

    public TfLiteRuntime getRuntime() {
      return runtime;
    }

    /** It is applied to these options when the interpreter is made. */
    public Options setAccelerationConfig(ValidatedAccelerationConfig accelerationConfig) {
      this.accelerationConfig = accelerationConfig;
      return this;
    }

    public ValidatedAccelerationConfig getAccelerationConfig() {
      return accelerationConfig;
    }

    /** Every delegate is passed over, with a notice in the log. The caller closes it. */
    public Options addDelegate(Delegate delegate) {
      delegates.add(delegate);
      return this;
    }

    public List<Delegate> getDelegates() {
      return Collections.unmodifiableList(delegates);
    }

    /** As {@link #addDelegate}, but the interpreter closes what the factory makes. */
    public Options addDelegateFactory(DelegateFactory factory) {
      delegateFactories.add(factory);
      return this;
    }

    public List<DelegateFactory> getDelegateFactories() {
      return Collections.unmodifiableList(delegateFactories);
    }
  }

  /** Maps the file, which must stay unchanged. {@code options} may be null. */
  static InterpreterApi create(File modelFile, Options options) {
    return new Interpreter(modelFile, options == null ? null : new Interpreter.Options(options));
  }

  /** Reads a mapped or direct buffer in place; it must stay unchanged. {@code options} may be null. */
  static InterpreterApi create(ByteBuffer byteBuffer, Options options) {
    return new Interpreter(byteBuffer, options == null ? null : new Interpreter.Options(options));
  }

  /** Runs a model with one input, and copies out its first output. */
  void run(Object input, Object output);

  void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs);

  /** The key may be null if the model has just one signature. */
  void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey);

  void runSignature(Map<String, Object> inputs, Map<String, Object> outputs);

  /** Gives the outputs their shapes after a resize. A run does this by itself. */
  void allocateTensors();

  void resizeInput(int idx, int[] dims);

  /** With {@code strict}, only the axes that the model marks as resizable may change. */
  void resizeInput(int idx, int[] dims, boolean strict);

  int getInputTensorCount();

  int getOutputTensorCount();

  int getInputIndex(String opName);

  int getOutputIndex(String opName);

  Tensor getInputTensor(int inputIndex);

  Tensor getOutputTensor(int outputIndex);

  String[] getSignatureKeys();

  String[] getSignatureInputs(String signatureKey);

  String[] getSignatureOutputs(String signatureKey);

  Tensor getInputTensorFromSignature(String inputName, String signatureKey);

  Tensor getOutputTensorFromSignature(String outputName, String signatureKey);

  /** Null before the first run, and after a failed one. */
  Long getLastNativeInferenceDurationNanoseconds();

  /** Waits for a run in progress, and frees the interpreter. It may be called again. */
  @Override
  void close();
}
