package org.tensorflow.lite;

import java.util.ArrayList;
import java.util.List;
import org.tensorflow.lite.InterpreterApi.Options.TfLiteRuntime;

/** Loads the native library, and gives the versions. */
public final class TensorFlowLite {
  private static final String[] LIBRARIES = {"tensorflowlite_jni", "tensorflowlite_jni_stable"};
  private static boolean loaded;

  private TensorFlowLite() {}

  /** Loads the native library unless the app has done that, or throws UnsatisfiedLinkError. */
  public static synchronized void init() {
    if (loaded) {
      return;
    }
    List<String> reasons = new ArrayList<>();
    for (String library : LIBRARIES) {
      try {
        System.loadLibrary(library);
        break;
      } catch (UnsatisfiedLinkError e) {
        reasons.add(e.getMessage());
      }
    }
    try {
      // The app may have loaded it from a path of its own.
      Native.probe();
    } catch (UnsatisfiedLinkError e) {
      throw new UnsatisfiedLinkError("Failed to load native TensorFlow Lite methods: " + reasons);
    }
    loaded = true;
  }

  /** The TensorFlow Lite release whose API this is. */
  public static String runtimeVersion() {
    return runtimeVersion(null);
  }

  public static String runtimeVersion(TfLiteRuntime runtime) {
    init();
    return "2.19.0+flintlite";
  }

  /** The version of the file format. */
  public static String schemaVersion() {
    return schemaVersion(null);
  }

  public static String schemaVersion(TfLiteRuntime runtime) {
    init();
    return "3";
  }

  /** @deprecated Use {@link #runtimeVersion()} or {@link #schemaVersion()}. */
  @Deprecated
  public static String version() {
    return schemaVersion();
  }
}
