package org.tensorflow.lite;

import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;

/** The main subgraph or a signature. Its methods need the session's lock. */
final class Entry {
  static final int MAIN = -1;

  final int id;
  final Ports inputs;
  final Ports outputs;
  private final Session session;
  private final int subgraph;
  /** The tensors of its subgraph whose snapshots follow each run. */
  private final Set<TensorImpl> watched;

  Entry(Session session, int id) {
    this.session = session;
    this.id = id;
    subgraph = Native.subgraph(session.handle(), id);
    watched = session.watchedIn(subgraph);
    inputs = new Ports(session, this, false);
    outputs = new Ports(session, this, true);
  }

  void watch(TensorImpl tensor) {
    watched.add(tensor);
  }

  void resize(int position, int[] shape, boolean strict) {
    TensorImpl tensor = inputs.get(position);
    try {
      if (shape == null) {
        throw new IllegalArgumentException("the shape is null");
      }
      if (strict && !fits(shape, tensor.shapeSignature())) {
        throw new IllegalArgumentException(
            Arrays.toString(shape) + " does not fit " + Arrays.toString(tensor.shapeSignature()));
      }
      Native.resize(session.handle(), id, position, shape);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Internal error: Failed to resize " + position + "-th input: " + e.getMessage());
    }
  }

  private static boolean fits(int[] shape, int[] signature) {
    boolean fits = shape.length == signature.length;
    for (int axis = 0; fits && axis < shape.length; axis++) {
      fits = signature[axis] == -1 || signature[axis] == shape[axis];
    }
    return fits;
  }

  void allocate() {
    session.cancellation.suspend(true);
    try {
      Native.allocate(session.handle(), id);
    } catch (IllegalArgumentException e) {
      throw new IllegalStateException(
          "Internal error: Unexpected failure when preparing tensor allocations: " + e.getMessage());
    } finally {
      session.cancellation.suspend(false);
    }
  }

  /** Both maps go by position. Returns the nanoseconds that the model itself took. */
  long run(Map<Integer, Object> values, Map<Integer, Object> results) {
    for (Map.Entry<Integer, Object> value : values.entrySet()) {
      int[] shape = inputs.get(value.getKey()).shapeFor(value.getValue());
      if (shape != null) {
        resize(value.getKey(), shape, false);
      }
    }
    allocate();
    for (Map.Entry<Integer, Object> value : values.entrySet()) {
      inputs.get(value.getKey()).write(value.getValue());
    }
    long nanoseconds = invoke();
    for (Iterator<TensorImpl> tensors = watched.iterator(); tensors.hasNext(); ) {
      if (!tensors.next().refreshSnapshot()) {
        tensors.remove();
      }
    }
    for (Map.Entry<Integer, Object> result : results.entrySet()) {
      if (result.getValue() != null) {
        outputs.get(result.getKey()).read(result.getValue());
      }
    }
    return nanoseconds;
  }

  private long invoke() {
    long start = System.nanoTime();
    try {
      Native.invoke(session.handle(), id);
    } catch (IllegalArgumentException e) {
      String message = "Internal error: Failed to run on the given Interpreter: " + e.getMessage();
      // TensorFlow Lite's exception depends on the subgraph, and apps catch it by type.
      throw subgraph == 0 ? new IllegalArgumentException(message) : new IllegalStateException(message);
    }
    return System.nanoTime() - start;
  }
}
