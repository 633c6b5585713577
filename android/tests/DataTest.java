import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.BufferOverflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import org.junit.Test;
import org.tensorflow.lite.DataType;
import org.tensorflow.lite.Interpreter;

/** Arrays, buffers, scalars and strings, in and out. */
public class DataTest {
  @Test
  public void arraysOfEveryType() {
    Object[] inputs = {
      new float[][] {{1}, {2}}, new int[][] {{1}, {2}}, new byte[][] {{1}, {-2}},
      new long[][] {{1}, {1L << 40}}, new String[][] {{"\u00e9\0\ud83d\ude00"}, {""}},
      new boolean[][] {{true}, {false}}, new short[][] {{1}, {2}}, new byte[][] {{1}, {-2}},
      ByteBuffer.wrap(new byte[] {1, 2, 3, 4, 5, 6, 7, 8})
    };
    Object[] outputs = {
      new float[2][1], new int[2][1], new byte[2][1], new long[2][1], new String[2][1],
      new boolean[2][1], new short[2][1], new byte[2][1], ByteBuffer.allocate(8)
    };
    try (Interpreter swap = Models.open("swap_rows")) {
      swap.runForMultipleInputsOutputs(inputs, Models.byPosition(outputs));
      for (int i = 0; i < 8; i++) {
        Object[] rows = (Object[]) inputs[i];
        assertArrayEquals(new Object[] {rows[1], rows[0]}, (Object[]) outputs[i]);
        assertEquals(DataType.values()[i], swap.getOutputTensor(i).dataType());
      }
      assertArrayEquals(new byte[] {5, 6, 7, 8, 1, 2, 3, 4}, ((ByteBuffer) outputs[8]).array());
      Models.assertBadArgument("DataType error", () -> swap.getInputTensor(8).dataType());
    }
  }

  @Test
  public void typedBuffers() {
    Object[] inputs = {
      FloatBuffer.wrap(new float[] {1, 2, 3, 4}), Models.direct(16).asIntBuffer().put(0, 7),
      Models.direct(4), LongBuffer.wrap(new long[] {1, 2, 3, 4}), new String[][] {{""}, {""}},
      Models.direct(4), Models.direct(8).asShortBuffer().put(3, (short) 9)
    };
    FloatBuffer floats = FloatBuffer.allocate(4);
    IntBuffer ints = IntBuffer.allocate(4);
    LongBuffer longs = Models.direct(32).asLongBuffer();
    ShortBuffer shorts = ShortBuffer.allocate(4);
    try (Interpreter swap = Models.open("swap_rows")) {
      swap.runForMultipleInputsOutputs(inputs, Models.byPosition(floats, ints, null, longs, null, null, shorts));
    }
    assertArrayEquals(new float[] {3, 4, 1, 2}, floats.array(), 0);
    assertArrayEquals(new int[] {0, 0, 7, 0}, ints.array());
    assertEquals(3, longs.get(0));
    assertArrayEquals(new short[] {0, 9, 0, 0}, shorts.array());
  }

  @Test
  public void boxedScalars() {
    Object[] inputs = {1.5f, 2, (byte) 3, 4L, "five", true, (short) 7, (byte) -8};
    Object[] outputs = {
      new float[1], new int[1], new byte[1], new long[1], new String[1], new boolean[1], new short[1], new byte[1]
    };
    try (Interpreter scalars = Models.open("scalars")) {
      scalars.runForMultipleInputsOutputs(inputs, Models.byPosition(outputs));
    }
    for (int i = 0; i < inputs.length; i++) {
      assertEquals(inputs[i], java.lang.reflect.Array.get(outputs[i], 0));
    }
  }

  @Test
  public void onlyADirectNativeInputKeepsItsPosition() {
    float[][] y = new float[1][2];
    try (Interpreter offset = Models.open("offset")) {
      ByteBuffer direct = Models.direct(8).putFloat(1).putFloat(2);
      offset.run(direct, y);
      assertEquals(8, direct.position());
      assertArrayEquals(new float[] {11, 22}, y[0], 0);

      ByteBuffer heap = ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()).putFloat(0, 5);
      offset.run(heap, y);
      assertEquals(8, heap.position());
      assertArrayEquals(new float[] {15, 20}, y[0], 0);
    }
  }

  @Test
  public void anOutputIsWrittenAtItsPosition() {
    FloatBuffer y = FloatBuffer.allocate(4);
    try (Interpreter offset = Models.open("offset")) {
      offset.run(new float[][] {{1, 2}}, y);
      offset.run(new float[][] {{3, 4}}, y);
      assertArrayEquals(new float[] {11, 22, 13, 24}, y.array(), 0);
      assertThrows(BufferOverflowException.class, () -> offset.run(new float[1][2], y));
    }
  }

  @Test
  public void aDirectTypedOutputIsWrittenAtItsPosition() {
    FloatBuffer x = Models.direct(8).asFloatBuffer().put(1).put(2);
    FloatBuffer y = Models.direct(16).asFloatBuffer().put(7);
    try (Interpreter offset = Models.open("offset")) {
      offset.run(x, y);
      assertEquals(3, y.position());
      assertThrows(BufferOverflowException.class, () -> offset.run(x, y));
    }
    float[] all = new float[4];
    y.rewind();
    y.get(all);
    assertArrayEquals(new float[] {7, 11, 22, 0}, all, 0);
  }

  @Test
  public void aReadOnlyBufferFollowsRunsAndOutlivesItsInterpreter() {
    ByteBuffer y;
    try (Interpreter offset = Models.open("offset")) {
      offset.run(new float[][] {{1, 2}}, null);
      y = offset.getOutputTensor(0).asReadOnlyBuffer();
      assertTrue(y.isReadOnly() && y.order() == ByteOrder.nativeOrder());
      assertEquals(11, y.getFloat(0), 0);
      offset.run(new float[][] {{3, 4}}, null);
      assertEquals(13, y.getFloat(0), 0);
      offset.run(new float[][] {{0, 0}, {5, 6}}, null);
      assertEquals(26, offset.getOutputTensor(0).asReadOnlyBuffer().getFloat(12), 0);
    }
    assertEquals(24, y.getFloat(4), 0);
  }

  @Test
  public void stringsAsBytesAndEncoded() {
    try (Interpreter pick = Models.open("pick")) {
      byte[][] picked = new byte[1][];
      Object[] inputs = {new byte[][] {{1}, {}, {-1, 0}}, new int[] {2}};
      pick.runForMultipleInputsOutputs(inputs, Models.byPosition((Object) picked));
      assertArrayEquals(new byte[] {-1, 0}, picked[0]);

      inputs[0] = pick.getInputTensor(0).asReadOnlyBuffer();
      inputs[1] = new int[] {0};
      pick.resizeInput(0, new int[] {3});
      pick.runForMultipleInputsOutputs(inputs, Models.byPosition((Object) picked));
      assertArrayEquals(new byte[] {1}, picked[0]);
    }
  }

  @Test
  public void valuesThatDoNotFitAreRefused() {
    float[][] x = {{1, 2}};
    try (Interpreter offset = Models.open("offset")) {
      Models.assertBadArgument("Cannot copy to a TensorFlowLite tensor (x)", () -> offset.run(Models.direct(9), null));
      Models.assertBadArgument("Cannot copy from a TensorFlowLite tensor (y)", () -> offset.run(x, Models.direct(7)));
      Models.assertBadArgument("Cannot copy from a TensorFlowLite tensor (y)", () -> offset.run(x, new float[2]));
      Models.assertBadArgument("Cannot convert between", () -> offset.run(new int[1][2], null));
      Models.assertBadArgument("Cannot convert between", () -> offset.run(x, IntBuffer.allocate(2)));
      Models.assertBadArgument("DataType error", () -> offset.run(new double[1][2], null));
      Models.assertBadArgument("Array lengths cannot be 0", () -> offset.run(new float[1][0], null));
      Models.assertBadArgument("Array lengths cannot be 0", () -> offset.run(new float[1][], null));
      Models.assertBadArgument("Mismatched lengths", () -> offset.run(new float[][] {{1, 2}, {3}}, null));
      Models.assertBadArgument("Input error", () -> offset.run(null, null));
      Models.assertBadArgument("Input error", () -> offset.runForMultipleInputsOutputs(null, Models.byPosition()));
      Models.assertBadArgument("Input error", () -> offset.runForMultipleInputsOutputs(new Object[0], Models.byPosition()));
      Models.assertBadArgument("Input error", () -> offset.runForMultipleInputsOutputs(new Object[] {x}, null));
    }
  }
}
