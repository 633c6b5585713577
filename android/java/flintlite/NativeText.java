package flintlite;

/**
 * The native methods for text generation. Only {@code Conversation}'s locks make them safe to call.
 *
 * <p>Text is UTF-8. A failure is an IllegalArgumentException with the runtime's message.
 */
final class NativeText {
  private NativeText() {}

  interface Sink {
    /** Gets whole characters. An exception ends the reply, and passes through. */
    void accept(byte[] piece);
  }

  /** A {@code maxTokens} of 0 and an empty {@code system} are none. Each stop ends with a NUL. */
  static native long open(byte[] path, int threads, int maxTokens, byte[] system, byte[] stops);

  /** A {@code topK} of 0 is no limit. */
  static native void setSampling(
      long conversation, float temperature, int topK, float topP, boolean isSeeded, long seed);

  /** False if it was cancelled. */
  static native boolean reply(long conversation, byte[] prompt, boolean isRaw, Sink sink);

  /** It may be called while a reply runs. */
  static native void setCancelled(long conversation, boolean cancelled);

  static native void delete(long conversation);
}
