package org.tensorflow.lite;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** The Java objects that stand for tensors: nested arrays, buffers, boxed scalars and strings. */
final class Values {
  private Values() {}

  /** Bytes count as UINT8, though they serve INT8 and STRING too. */
  static DataType typeOf(Object value) {
    Class<?> element = elementClass(value);
    if (element == float.class || value instanceof Float || value instanceof FloatBuffer) {
      return DataType.FLOAT32;
    } else if (element == int.class || value instanceof Integer || value instanceof IntBuffer) {
      return DataType.INT32;
    } else if (element == long.class || value instanceof Long || value instanceof LongBuffer) {
      return DataType.INT64;
    } else if (element == short.class || value instanceof Short || value instanceof ShortBuffer) {
      return DataType.INT16;
    } else if (element == byte.class || value instanceof Byte) {
      return DataType.UINT8;
    } else if (element == boolean.class || value instanceof Boolean) {
      return DataType.BOOL;
    } else if (element == String.class) {
      return DataType.STRING;
    }
    throw new IllegalArgumentException(
        "DataType error: cannot resolve DataType of " + value.getClass().getName());
  }

  static Class<?> elementClass(Object value) {
    Class<?> element = value.getClass();
    while (element.isArray()) {
      element = element.getComponentType();
    }
    return element;
  }

  /** With {@code asStrings}, a {@code byte[]} is one element. */
  static int[] shapeOf(Object value, boolean asStrings) {
    int rank = asStrings && elementClass(value) == byte.class ? -1 : 0;
    for (Class<?> c = value.getClass(); c.isArray(); c = c.getComponentType()) {
      rank++;
    }
    int[] shape = new int[rank];
    if (rank > 0) {
      measure(value, 0, shape);
    }
    return shape;
  }

  private static void measure(Object array, int axis, int[] shape) {
    int length = array == null ? 0 : Array.getLength(array);
    if (length == 0) {
      throw new IllegalArgumentException("Array lengths cannot be 0.");
    }
    if (shape[axis] != 0 && shape[axis] != length) {
      throw new IllegalArgumentException(
          "Mismatched lengths (" + shape[axis] + " and " + length + ") in dimension " + axis);
    }
    shape[axis] = length;
    if (axis + 1 < shape.length) {
      for (Object row : (Object[]) array) {
        measure(row, axis + 1, shape);
      }
    }
  }

  static int elementSize(Buffer buffer) {
    return buffer instanceof ByteBuffer ? 1 : typeOf(buffer).byteSize();
  }

  /** Views a tensor's bytes as the elements that {@code value} has. */
  static Buffer viewLike(Object value, ByteBuffer bytes) {
    switch (value instanceof ByteBuffer ? DataType.UINT8 : typeOf(value)) {
      case FLOAT32:
        return bytes.asFloatBuffer();
      case INT32:
        return bytes.asIntBuffer();
      case INT64:
        return bytes.asLongBuffer();
      case INT16:
        return bytes.asShortBuffer();
      default:
        return bytes;
    }
  }

  /**
   * Whether native code can copy its bytes as they are. On Android, {@link #put} may instead move one
   * element at a time.
   */
  static boolean isNative(Buffer buffer) {
    return buffer.isDirect() && buffer.capacity() > 0 && orderOf(buffer) == ByteOrder.nativeOrder();
  }

  private static ByteOrder orderOf(Buffer buffer) {
    if (buffer instanceof ByteBuffer) {
      return ((ByteBuffer) buffer).order();
    } else if (buffer instanceof FloatBuffer) {
      return ((FloatBuffer) buffer).order();
    } else if (buffer instanceof IntBuffer) {
      return ((IntBuffer) buffer).order();
    } else if (buffer instanceof LongBuffer) {
      return ((LongBuffer) buffer).order();
    }
    return ((ShortBuffer) buffer).order();
  }

  /** Copies between buffers of one class, from and to their positions. */
  static void put(Buffer from, Buffer to) {
    if (from instanceof ByteBuffer) {
      ((ByteBuffer) to).put((ByteBuffer) from);
    } else if (from instanceof FloatBuffer) {
      ((FloatBuffer) to).put((FloatBuffer) from);
    } else if (from instanceof IntBuffer) {
      ((IntBuffer) to).put((IntBuffer) from);
    } else if (from instanceof LongBuffer) {
      ((LongBuffer) to).put((LongBuffer) from);
    } else {
      ((ShortBuffer) to).put((ShortBuffer) from);
    }
  }

  /** Appends an array or a boxed scalar to the view that {@link #viewLike} gave for it. */
  static void write(Object value, Buffer view) {
    if (value instanceof float[]) {
      ((FloatBuffer) view).put((float[]) value);
    } else if (value instanceof byte[]) {
      ((ByteBuffer) view).put((byte[]) value);
    } else if (value instanceof int[]) {
      ((IntBuffer) view).put((int[]) value);
    } else if (value instanceof long[]) {
      ((LongBuffer) view).put((long[]) value);
    } else if (value instanceof short[]) {
      ((ShortBuffer) view).put((short[]) value);
    } else if (value instanceof boolean[]) {
      for (boolean flag : (boolean[]) value) {
        ((ByteBuffer) view).put((byte) (flag ? 1 : 0));
      }
    } else if (value instanceof Object[]) {
      for (Object row : (Object[]) value) {
        write(row, view);
      }
    } else {
      Object single = Array.newInstance(typeOf(value).primitive, 1);
      Array.set(single, 0, value);
      write(single, view);
    }
  }

  /** Fills an array from the view that {@link #viewLike} gave for it. */
  static void read(Buffer view, Object array) {
    if (array instanceof float[]) {
      ((FloatBuffer) view).get((float[]) array);
    } else if (array instanceof byte[]) {
      ((ByteBuffer) view).get((byte[]) array);
    } else if (array instanceof int[]) {
      ((IntBuffer) view).get((int[]) array);
    } else if (array instanceof long[]) {
      ((LongBuffer) view).get((long[]) array);
    } else if (array instanceof short[]) {
      ((ShortBuffer) view).get((short[]) array);
    } else if (array instanceof boolean[]) {
      boolean[] flags = (boolean[]) array;
      for (int i = 0; i < flags.length; i++) {
        flags[i] = ((ByteBuffer) view).get() != 0;
      }
    } else {
      for (Object row : (Object[]) array) {
        read(view, row);
      }
    }
  }

  static byte[] encodeStrings(Object value) {
    List<byte[]> items = new ArrayList<>();
    collectStrings(value, items);
    return Strings.encode(items);
  }

  private static void collectStrings(Object value, List<byte[]> items) {
    if (value == null) {
      throw new IllegalArgumentException("A string tensor cannot hold null.");
    } else if (value instanceof String) {
      items.add(((String) value).getBytes(StandardCharsets.UTF_8));
    } else if (value instanceof byte[]) {
      items.add((byte[]) value);
    } else {
      for (Object row : (Object[]) value) {
        collectStrings(row, items);
      }
    }
  }

  /** Sets every {@code String} or {@code byte[]} of a nested array. */
  static void readStrings(Iterator<byte[]> items, Object[] array) {
    for (int i = 0; i < array.length; i++) {
      if (array instanceof String[]) {
        array[i] = new String(items.next(), StandardCharsets.UTF_8);
      } else if (array instanceof byte[][]) {
        array[i] = items.next();
      } else {
        readStrings(items, (Object[]) array[i]);
      }
    }
  }
}
