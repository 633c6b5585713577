package org.tensorflow.lite;

/**
 * A session's cancellation flag, which has a lock of its own since a run holds the session's. As in
 * TensorFlow Lite it stops runs, and not allocations.
 */
final class Cancellation {
  /** Zero unless the session is open and cancellable. */
  private long canceller;
  private boolean cancelled;
  private boolean suspended;

  synchronized void enable(long session) {
    canceller = Native.canceller(session);
  }

  synchronized void set(boolean cancelled) {
    if (canceller == 0) {
      throw new IllegalStateException(
          "Cannot cancel the inference: the Interpreter is closed, or was made without"
              + " Options.setCancellable(true).");
    }
    this.cancelled = cancelled;
    Native.setCancelled(canceller, cancelled && !suspended);
  }

  /** While it is suspended, the runtime does not see the flag. */
  synchronized void suspend(boolean suspended) {
    this.suspended = suspended;
    if (cancelled && canceller != 0) {
      Native.setCancelled(canceller, !suspended);
    }
  }

  synchronized void close() {
    if (canceller != 0) {
      Native.deleteCanceller(canceller);
      canceller = 0;
    }
  }
}
