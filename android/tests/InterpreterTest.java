import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.Test;
import org.tensorflow.lite.DataType;
import org.tensorflow.lite.Delegate;
import org.tensorflow.lite.Interpreter;
import org.tensorflow.lite.InterpreterApi;
import org.tensorflow.lite.InterpreterApi.Options.TfLiteRuntime;
import org.tensorflow.lite.Tensor;
import org.tensorflow.lite.TensorFlowLite;
import org.tensorflow.lite.acceleration.ValidatedAccelerationConfig;
import org.tensorflow.lite.nnapi.NnApiDelegate;

/** Loading, options, shapes, signatures and state. */
public class InterpreterTest {
  private static void assertAddsOffsets(InterpreterApi interpreter) {
    float[][] y = new float[1][2];
    interpreter.run(new float[][] {{1, 2}}, y);
    interpreter.close();
    assertArrayEquals(new float[] {11, 22}, y[0], 0);
  }

  private static InterpreterApi offset(InterpreterApi.Options options) {
    return InterpreterApi.create(Models.file("offset"), options);
  }

  @Test
  public void loadsFilesMappingsAndDirectBuffers() throws IOException {
    byte[] bytes = Files.readAllBytes(Models.file("offset").toPath());
    assertAddsOffsets(offset(null));
    Interpreter fromBuffer = new Interpreter(Models.direct(bytes.length).put(bytes));
    System.gc();
    assertAddsOffsets(fromBuffer);
    try (FileChannel file = FileChannel.open(Models.file("offset").toPath())) {
      assertAddsOffsets(InterpreterApi.create(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()), null));
    }

    String cannot = "Internal error: Cannot create interpreter";
    Models.assertBadArgument("Model ByteBuffer", () -> new Interpreter(ByteBuffer.wrap(bytes)));
    Models.assertBadArgument("Model ByteBuffer", () -> new Interpreter((ByteBuffer) null));
    Models.assertBadArgument(cannot, () -> new Interpreter(Models.direct(64)));
    Models.assertBadArgument(cannot, () -> new Interpreter(Models.direct(0)));
    Models.assertBadArgument(cannot + ": cannot read", () -> Models.open("absent \ud83d\ude00"));
    Models.assertBadArgument(cannot + ": the model needs", () -> Models.open("custom_ints"));
  }

  @Test
  public void describesItsTensors() {
    try (Interpreter swap = Models.open("swap_rows")) {
      assertEquals(9, swap.getInputTensorCount());
      assertEquals(9, swap.getOutputTensorCount());
      Tensor bytes = swap.getInputTensor(swap.getInputIndex("uint8"));
      assertEquals("uint8", bytes.name());
      assertEquals(5, bytes.index());
      assertEquals(0.5f, bytes.quantizationParams().getScale(), 0);
      assertEquals(3, bytes.quantizationParams().getZeroPoint());
      Tensor longs = swap.getOutputTensor(swap.getOutputIndex("int64"));
      assertArrayEquals(new int[] {2, 4, 32}, new int[] {longs.numDimensions(), longs.numElements(), longs.numBytes()});
      assertEquals(-1, DataType.BOOL.byteSize());
      Models.assertBadArgument("Invalid input Tensor index", () -> swap.getInputTensor(9));
      Models.assertBadArgument("Invalid output Tensor index", () -> swap.getOutputTensor(-1));
      Models.assertBadArgument("Input error", () -> swap.getInputIndex("other"));
    }
  }

  @Test
  public void resizes() {
    Interpreter offset = Models.open("offset");
    Tensor y = offset.getOutputTensor(0);
    offset.resizeInput(0, new int[] {3, 2}, true);
    assertEquals(24, offset.getInputTensor(0).numBytes());
    assertArrayEquals(new int[] {-1, 2}, offset.getInputTensor(0).shapeSignature());
    offset.allocateTensors();
    assertArrayEquals(new int[] {3, 2}, y.shape());

    String failed = "Internal error: Failed to resize";
    Models.assertBadArgument(failed, () -> offset.resizeInput(0, new int[] {1, 1}, true));
    Models.assertBadArgument(failed, () -> offset.resizeInput(0, new int[] {-1, 2}));
    Models.assertBadArgument(failed, () -> offset.resizeInput(0, null));
    Models.assertBadState(
        "Internal error: Unexpected failure when preparing tensor allocations",
        () -> offset.run(new float[1][3], null));
    assertAddsOffsets(offset);
  }

  @Test
  public void anOutputsShapeMayDependOnData() {
    try (Interpreter positions = Models.open("positions")) {
      long[][] found = new long[2][1];
      positions.run(new boolean[] {true, false, true}, found);
      assertArrayEquals(new long[][] {{0}, {2}}, found);
      positions.run(new boolean[3], Models.direct(0));
      assertArrayEquals(new int[] {0, 1}, positions.getOutputTensor(0).shape());
    }
  }

  @Test
  public void runsSignatures() {
    try (Interpreter both = Models.open("signatures")) {
      assertArrayEquals(new String[] {"offset", "pick"}, both.getSignatureKeys());
      assertArrayEquals(new String[] {"at", "list"}, both.getSignatureInputs("pick"));
      assertArrayEquals(new String[] {"result"}, both.getSignatureOutputs("pick"));
      assertEquals("words", both.getInputTensorFromSignature("list", "pick").name());

      float[] sum = new float[2];
      both.runSignature(Models.byName("value", 1f), Models.byName("result", sum), "offset");
      assertArrayEquals(new float[] {11, 21}, sum, 0);
      String[] picked = new String[2];
      Map<String, Object> inputs = Models.byName("list", new String[] {"a", "b", "c"}, "at", new int[] {2, 0});
      both.runSignature(inputs, Models.byName("result", picked), "pick");
      assertArrayEquals(new String[] {"c", "a"}, picked);
      assertEquals(2, both.getOutputTensorFromSignature("result", "pick").numElements());

      Models.assertBadArgument("Input error", () -> both.runSignature(inputs, Models.byName()));
      Models.assertBadArgument("Input error", () -> both.runSignature(inputs, Models.byName(), "other"));
      Models.assertBadArgument("Input error", () -> both.runSignature(inputs, Models.byName(), "offset"));
      Models.assertBadArgument("Input error", () -> both.runSignature(Models.byName(), Models.byName(), "pick"));
      inputs.put("at", new int[] {3});
      Models.assertBadState("Internal error: Failed to run", () -> both.runSignature(inputs, Models.byName(), "pick"));
    }
  }

  @Test
  public void aLoneSignatureNeedsNoKey() {
    try (Interpreter scatter = new Interpreter(new File("models/sparse_to_dense.tflite"))) {
      float[][] dense = new float[3][4];
      scatter.runSignature(
          Models.byName("indices", new int[][] {{2, 1}}, "values", new float[] {5}), Models.byName("dense", dense));
      assertArrayEquals(new float[] {0, 5, 0, 0}, dense[2], 0);
    }
  }

  @Test
  public void aFailedRunHasNoDuration() {
    try (Interpreter pick = Models.open("pick")) {
      assertNull(pick.getLastNativeInferenceDurationNanoseconds());
      Object[] inputs = {new String[] {"a"}, new int[] {0}};
      pick.runForMultipleInputsOutputs(inputs, Models.byPosition());
      assertNotNull(pick.getLastNativeInferenceDurationNanoseconds());
      inputs[1] = new int[] {1};
      Models.assertBadArgument(
          "Internal error: Failed to run on the given Interpreter: subgraph 0, node 0 (GATHER)",
          () -> pick.runForMultipleInputsOutputs(inputs, Models.byPosition()));
      assertNull(pick.getLastNativeInferenceDurationNanoseconds());
    }
  }

  @Test
  public void variablesPersistUntilReset() {
    float[][] sum = new float[1][1];
    try (Interpreter total = Models.open("total")) {
      total.run(new float[][] {{2}}, sum);
      total.run(new float[][] {{3}}, sum);
      assertEquals(5, sum[0][0], 0);
      total.resetVariableTensors();
      total.run(new float[][] {{3}}, sum);
      assertEquals(3, sum[0][0], 0);
    }
  }

  @Test
  public void delegatesArePassedOver() {
    List<String> closed = new ArrayList<>();
    class Named extends NnApiDelegate {
      final String name;

      Named(String name) {
        this.name = name;
      }

      @Override
      public void close() {
        closed.add(name);
      }
    }
    Interpreter.Options options = new Interpreter.Options().setUseNNAPI(true).setNumThreads(2);
    options.addDelegate(new Named("added")).addDelegateFactory(flavor -> new Named("made"));
    assertAddsOffsets(offset(options));
    assertEquals("[made]", closed.toString());

    Delegate foreign = () -> 1;
    assertAddsOffsets(offset(new Interpreter.Options().addDelegate(foreign)));
  }

  @Test
  public void aCancellationSparesAllocation() {
    try (Interpreter offset = new Interpreter(Models.file("offset"), new Interpreter.Options().setCancellable(true))) {
      offset.setCancelled(true);
      offset.resizeInput(0, new int[] {3, 2});
      offset.allocateTensors();
      Models.assertBadArgument("Internal error: Failed to run", () -> offset.run(new float[3][2], null));
    }
  }

  @Test
  public void optionsAreCopiedAndApplied() {
    InterpreterApi.Options options = new InterpreterApi.Options();
    assertTrue(options.getNumThreads() == -1 && options.getUseXNNPACK() && !options.isCancellable());
    options.setAccelerationConfig(
        new ValidatedAccelerationConfig() {
          @Override
          public byte[] serialize() {
            return new byte[0];
          }

          @Override
          public void apply(InterpreterApi.Options applied) {
            applied.setCancellable(true);
          }
        });
    Interpreter configured = (Interpreter) offset(options.setRuntime(TfLiteRuntime.PREFER_SYSTEM_OVER_APPLICATION));
    configured.setCancelled(false);
    assertAddsOffsets(configured);
    assertFalse(options.isCancellable());

    assertAddsOffsets(offset(options.setRuntime(TfLiteRuntime.FROM_SYSTEM_ONLY)));
    assertEquals("3", TensorFlowLite.schemaVersion());
    assertTrue(TensorFlowLite.runtimeVersion().startsWith("2."));
  }
}
