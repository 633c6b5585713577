package org.tensorflow.lite;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** Runs a model. {@link InterpreterApi} documents most of its methods. */
public final class Interpreter implements InterpreterApi {
  /** How an interpreter runs. Of the setters that it adds to its parent's, only the one for f16 has an effect. */
  public static class Options extends InterpreterApi.Options {
    private boolean compressZeroPoints;

    public Options() {}

    public Options(InterpreterApi.Options options) {
      super(options);
    }

    @Override
    public Options setNumThreads(int numThreads) {
      super.setNumThreads(numThreads);
      return this;
    }

    @Override
    public Options setUseXNNPACK(boolean useXnnpack) {
      super.setUseXNNPACK(useXnnpack);
      return this;
    }

    @Override
    public Options setUseNNAPI(boolean useNnapi) {
      super.setUseNNAPI(useNnapi);
      return this;
    }

    @Override
    public Options setCancellable(boolean cancellable) {
      super.setCancellable(cancellable);
      return this;
    }

    @Override
    public Options setRuntime(TfLiteRuntime runtime) {
      super.setRuntime(runtime);
      return this;
    }

    @Override
    public Options addDelegate(Delegate delegate) {
      super.addDelegate(delegate);
      return this;
    }

    @Override
    public Options addDelegateFactory(DelegateFactory factory) {
      super.addDelegateFactory(factory);
      return this;
    }

    /** Lets float layers compute in f16 on a CPU that has it. Inputs and outputs keep their types. */
    public Options setAllowFp16PrecisionForFp32(boolean allow) {
      allowFp16 = allow;
      return this;
    }

    public Options setAllowBufferHandleOutput(boolean allow) {
      return this;
    }

    public Options setCompressQuantizationZeroPoints(boolean compress) {
      compressZeroPoints = compress;
      return this;
    }

    public boolean getCompressQuantizationZeroPoints() {
      return compressZeroPoints;
    }
  }

  private final Session session;
  private Long lastDuration;

  public Interpreter(File modelFile) {
    this(modelFile, null);
  }

  public Interpreter(File modelFile, Options options) {
    session = Session.open(modelFile, options == null ? new Options() : options, null);
  }

  public Interpreter(ByteBuffer byteBuffer) {
    this(byteBuffer, null);
  }

  public Interpreter(ByteBuffer byteBuffer, Options options) {
    session = Session.open(byteBuffer, options == null ? new Options() : options, null);
  }

  /** Zeroes the state of recurrent ops. */
  public void resetVariableTensors() {
    synchronized (session) {
      Native.resetVariables(session.handle());
    }
  }

  /** From any thread: makes the run in progress fail, and every later one until it is set to false. */
  public void setCancelled(boolean cancelled) {
    session.cancellation.set(cancelled);
  }

  @Override
  public void run(Object input, Object output) {
    runForMultipleInputsOutputs(new Object[] {input}, Collections.singletonMap(0, output));
  }

  @Override
  public void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs) {
    synchronized (session) {
      lastDuration = null;
      Entry entry = main();
      checkArguments(inputs != null && inputs.length > 0, outputs);
      Map<Integer, Object> values = new TreeMap<>();
      for (int i = 0; i < inputs.length; i++) {
        values.put(i, inputs[i]);
      }
      lastDuration = entry.run(values, outputs);
    }
  }

  @Override
  public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs) {
    runSignature(inputs, outputs, null);
  }

  @Override
  public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey) {
    synchronized (session) {
      lastDuration = null;
      Entry entry = session.signature(signatureKey);
      checkArguments(inputs != null && !inputs.isEmpty(), outputs);
      lastDuration = entry.run(byPosition(inputs, entry.inputs), byPosition(outputs, entry.outputs));
    }
  }

  @Override
  public void allocateTensors() {
    synchronized (session) {
      main().allocate();
    }
  }

  @Override
  public void resizeInput(int idx, int[] dims) {
    resizeInput(idx, dims, false);
  }

  @Override
  public void resizeInput(int idx, int[] dims, boolean strict) {
    synchronized (session) {
      main().resize(idx, dims, strict);
    }
  }

  @Override
  public int getInputTensorCount() {
    synchronized (session) {
      return main().inputs.count();
    }
  }

  @Override
  public int getInputIndex(String opName) {
    synchronized (session) {
      return main().inputs.position(opName);
    }
  }

  @Override
  public Tensor getInputTensor(int inputIndex) {
    synchronized (session) {
      return main().inputs.get(inputIndex);
    }
  }

  @Override
  public String[] getSignatureInputs(String signatureKey) {
    synchronized (session) {
      return session.signature(signatureKey).inputs.sortedNames();
    }
  }

  @Override
  public Tensor getInputTensorFromSignature(String inputName, String signatureKey) {
    synchronized (session) {
      return session.signature(signatureKey).inputs.get(inputName);
    }
  }

  @Override
  public int getOutputTensorCount() {
    synchronized (session) {
      return main().outputs.count();
    }
  }

  @Override
  public int getOutputIndex(String opName) {
    synchronized (session) {
      return main().outputs.position(opName);
    }
  }

  @Override
  public Tensor getOutputTensor(int outputIndex) {
    synchronized (session) {
      return main().outputs.get(outputIndex);
    }
  }

  @Override
  public String[] getSignatureOutputs(String signatureKey) {
    synchronized (session) {
      return session.signature(signatureKey).outputs.sortedNames();
    }
  }

  @Override
  public Tensor getOutputTensorFromSignature(String outputName, String signatureKey) {
    synchronized (session) {
      return session.signature(signatureKey).outputs.get(outputName);
    }
  }

  @Override
  public String[] getSignatureKeys() {
    synchronized (session) {
      return session.signatureKeys().toArray(new String[0]);
    }
  }

  @Override
  public Long getLastNativeInferenceDurationNanoseconds() {
    synchronized (session) {
      session.handle();
      return lastDuration;
    }
  }

  @Override
  public void close() {
    session.close();
  }

  private Entry main() {
    return session.entry(Entry.MAIN);
  }

  private static void checkArguments(boolean hasInputs, Map<?, Object> outputs) {
    if (!hasInputs) {
      throw new IllegalArgumentException("Input error: Inputs should not be null or empty.");
    }
    if (outputs == null) {
      throw new IllegalArgumentException("Input error: Outputs should not be null.");
    }
  }

  private static Map<Integer, Object> byPosition(Map<String, Object> named, Ports ports) {
    Map<Integer, Object> values = new TreeMap<>();
    for (Map.Entry<String, Object> value : named.entrySet()) {
      values.put(ports.position(value.getKey()), value.getValue());
    }
    return values;
  }
}
