package org.tensorflow.lite;

import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.tensorflow.lite.InterpreterApi.Options.TfLiteRuntime;

/** Flintlite runs every node itself, so an interpreter's delegates only bear on its threads. */
final class Delegates {
  /** The one delegate that supplies ops, and is no accelerator. */
  private static final String FLEX = "org.tensorflow.lite.flex.FlexDelegate";

  /** What the factories made. */
  private final List<Delegate> owned = new ArrayList<>();
  private boolean accelerated;

  /** Passes over each with a notice, and returns the number of threads to use. */
  int passOver(InterpreterApi.Options options) {
    TfLiteRuntime runtime = options.getRuntime();
    if (runtime == TfLiteRuntime.FROM_SYSTEM_ONLY) {
      notice("Google Play services");
    }
    if (options.getUseNNAPI()) {
      accelerator("NNAPI");
    }
    for (Delegate delegate : options.getDelegates()) {
      passOver(delegate);
    }
    for (DelegateFactory factory : options.getDelegateFactories()) {
      if (runtime == null || runtime == TfLiteRuntime.FROM_APPLICATION_ONLY) {
        Delegate delegate = factory.create(RuntimeFlavor.APPLICATION);
        passOver(delegate);
        owned.add(delegate);
      } else {
        // The app may lack what the factory needs to make a delegate for this runtime.
        accelerator(factory.getClass().getName());
      }
    }
    int threads = options.getNumThreads();
    return threads < 0 && accelerated ? Native.acceleratorThreads() : threads;
  }

  private void passOver(Delegate delegate) {
    if (delegate == null) {
      throw new IllegalArgumentException("Internal error: Failed to apply delegate: it is null");
    }
    String name = delegate.getClass().getName();
    accelerated |= !name.equals(FLEX);
    notice(name);
  }

  void accelerator(String name) {
    accelerated = true;
    notice(name);
  }

  private static void notice(String name) {
    Logger.getLogger("tflite").warning("Flintlite runs the model itself, without " + name);
  }

  void close() {
    while (!owned.isEmpty()) {
      owned.remove(0).close();
    }
  }
}
