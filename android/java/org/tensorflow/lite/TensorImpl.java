package org.tensorflow.lite;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/** A tensor, and the rules for copying to and from it. Package methods need the session's lock. */
final class TensorImpl implements Tensor {
  private final Session session;
  private final Entry entry;
  private final int index;
  private final String name;
  final String typeName;
  /** Null for a type that only a ByteBuffer can hold. */
  private final DataType type;
  private final int[] shapeSignature;
  private final QuantizationParams quantization;
  /** The last one seen, which outlives the session. */
  private int[] shape;
  /** Users get a copy in Java's memory, since a view could outlive the tensor. */
  private ByteBuffer snapshot;

  TensorImpl(Session session, Entry entry, int index) {
    this.session = session;
    this.entry = entry;
    this.index = index;
    long handle = session.handle();
    List<String> texts = Strings.decodeText(Native.nameAndType(handle, entry.id, index));
    name = texts.get(0);
    typeName = texts.get(1);
    type = DataType.named(typeName);
    shape = Native.shape(handle, entry.id, index);
    shapeSignature = Native.shapeSignature(handle, entry.id, index);
    quantization =
        new QuantizationParams(
            Native.scale(handle, entry.id, index), Native.zeroPoint(handle, entry.id, index));
  }

  @Override
  public DataType dataType() {
    if (type == null) {
      throw new IllegalArgumentException(
          "DataType error: DataType " + typeName + " is not recognized in Java.");
    }
    return type;
  }

  @Override
  public int numDimensions() {
    return shape().length;
  }

  @Override
  public int numBytes() {
    synchronized (session) {
      return Native.byteSize(session.handle(), entry.id, index);
    }
  }

  @Override
  public int numElements() {
    int count = 1;
    for (int length : shape()) {
      count *= length;
    }
    return count;
  }

  @Override
  public int[] shape() {
    synchronized (session) {
      if (session.isOpen()) {
        shape = Native.shape(session.handle(), entry.id, index);
      }
      return shape.clone();
    }
  }

  @Override
  public int[] shapeSignature() {
    return shapeSignature.clone();
  }

  @Override
  public int index() {
    return index;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public QuantizationParams quantizationParams() {
    return quantization;
  }

  @Override
  public ByteBuffer asReadOnlyBuffer() {
    synchronized (session) {
      entry.allocate();
      ByteBuffer view = readView();
      if (snapshot == null || snapshot.capacity() != view.capacity()) {
        snapshot = ByteBuffer.allocateDirect(view.capacity());
        snapshot.duplicate().put(view);
        entry.watch(this);
      }
      return snapshot.asReadOnlyBuffer().order(ByteOrder.nativeOrder());
    }
  }

  /** Returns false, and lets the snapshot go, if it no longer fits. */
  boolean refreshSnapshot() {
    ByteBuffer view = readView();
    if (snapshot.capacity() == view.capacity()) {
      snapshot.duplicate().put(view);
    } else {
      snapshot = null;
    }
    return snapshot != null;
  }

  /** The shape that {@code value} would give this input; null for a buffer, which gives none. */
  int[] shapeFor(Object value) {
    if (value == null) {
      throw new IllegalArgumentException("Input error: the input for " + name + " is null.");
    }
    checkType(value);
    return value instanceof Buffer ? null : Values.shapeOf(value, type == DataType.STRING);
  }

  /** Copies in a value, once the tensor is allocated with the shape that {@link #shapeFor} gave. */
  void write(Object value) {
    if (type == DataType.STRING) {
      Native.setStrings(session.handle(), entry.id, index, encodedStrings(value));
      return;
    }
    if (value instanceof Buffer) {
      writeBuffer((Buffer) value);
    } else {
      Values.write(value, Values.viewLike(value, writeView()));
    }
  }

  private void writeBuffer(Buffer buffer) {
    int bytes = numBytes();
    if (bytesOf(buffer) != bytes) {
      throw mismatch("to", bytes + " bytes from a Java Buffer with " + bytesOf(buffer) + " bytes");
    }
    if (Values.isNative(buffer)) {
      Native.copyIn(session.handle(), entry.id, index, buffer);
    } else {
      Values.put(buffer, Values.viewLike(buffer, writeView()));
    }
  }

  private void readBuffer(Buffer buffer) {
    int bytes = numBytes();
    if (bytesOf(buffer) < bytes) {
      throw mismatch("from", bytes + " bytes to a Java Buffer with " + bytesOf(buffer) + " bytes");
    }
    int size = Values.elementSize(buffer);
    if (Values.isNative(buffer) && !buffer.isReadOnly() && buffer.remaining() >= bytes / size) {
      Native.copyOut(session.handle(), entry.id, index, buffer, (long) buffer.position() * size);
      buffer.position(buffer.position() + bytes / size);
    } else {
      Values.put(Values.viewLike(buffer, readView()), buffer);
    }
  }

  void read(Object value) {
    checkType(value);
    if (value instanceof Buffer) {
      readBuffer((Buffer) value);
      return;
    }
    ByteBuffer view = readView();
    int[] given = Values.shapeOf(value, type == DataType.STRING);
    if (!Arrays.equals(given, shape())) {
      throw mismatch(
          "from",
          "shape " + Arrays.toString(shape) + " to a Java object with shape " + Arrays.toString(given));
    } else if (given.length == 0) {
      throw mismatch("from", "shape [] to a Java scalar: use a Buffer");
    } else if (type == DataType.STRING) {
      Values.readStrings(Strings.decode(view).iterator(), (Object[]) value);
    } else {
      Values.read(Values.viewLike(value, view), value);
    }
  }

  private ByteBuffer readView() {
    return Native.readView(session.handle(), entry.id, index).order(ByteOrder.nativeOrder());
  }

  private ByteBuffer writeView() {
    return Native.writeView(session.handle(), entry.id, index).order(ByteOrder.nativeOrder());
  }

  private static byte[] encodedStrings(Object value) {
    if (!(value instanceof ByteBuffer)) {
      return Values.encodeStrings(value);
    }
    ByteBuffer source = (ByteBuffer) value;
    if (Values.isNative(source)) {
      source = source.duplicate();
      source.clear();
    }
    return ByteBuffer.allocate(source.capacity()).put(source).array();
  }

  private static long bytesOf(Buffer buffer) {
    return (long) buffer.capacity() * Values.elementSize(buffer);
  }

  private void checkType(Object value) {
    if (value instanceof ByteBuffer) {
      return;
    }
    DataType given = Values.typeOf(value);
    boolean takesBytes = type == DataType.INT8 || (type == DataType.STRING && value.getClass().isArray());
    if (given != type && !(given == DataType.UINT8 && takesBytes)) {
      throw new IllegalArgumentException(
          String.format(
              "Cannot convert between a TensorFlowLite tensor with type %s and a Java object of type"
                  + " %s (which is compatible with the TensorFlowLite type %s).",
              type == null ? typeName : type, value.getClass().getName(), given));
    }
  }

  private IllegalArgumentException mismatch(String direction, String sizes) {
    return new IllegalArgumentException(
        "Cannot copy " + direction + " a TensorFlowLite tensor (" + name + ") with " + sizes + ".");
  }
}
