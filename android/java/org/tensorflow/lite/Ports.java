package org.tensorflow.lite;

import java.util.Arrays;
import java.util.List;

/** The inputs or the outputs of an entry point. Its methods need the session's lock. */
final class Ports {
  private final String side;
  private final List<String> names;
  private final TensorImpl[] tensors;

  Ports(Session session, Entry entry, boolean outputs) {
    side = outputs ? "output" : "input";
    names = Strings.decodeText(Native.portNames(session.handle(), entry.id, outputs));
    int[] indices = Native.portIndices(session.handle(), entry.id, outputs);
    tensors = new TensorImpl[indices.length];
    for (int i = 0; i < indices.length; i++) {
      tensors[i] = new TensorImpl(session, entry, indices[i]);
    }
  }

  int count() {
    return tensors.length;
  }

  /** In TensorFlow Lite's order, which is not the file's. */
  String[] sortedNames() {
    String[] sorted = names.toArray(new String[0]);
    Arrays.sort(sorted);
    return sorted;
  }

  String name(int position) {
    return names.get(position);
  }

  int position(String name) {
    int position = names.indexOf(name);
    if (position < 0) {
      throw new IllegalArgumentException(
          "Input error: '" + name + "' is not a valid name for any " + side + ". The names are " + names);
    }
    return position;
  }

  TensorImpl get(int position) {
    if (position < 0 || position >= tensors.length) {
      throw new IllegalArgumentException("Invalid " + side + " Tensor index: " + position);
    }
    return tensors[position];
  }

  TensorImpl get(String name) {
    return tensors[position(name)];
  }
}
