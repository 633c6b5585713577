package flintlite

import java.util.concurrent.CancellationException
import org.tensorflow.lite.TensorFlowLite

/** How tokens are picked. A `temperature` of 0 always takes the likeliest, and a `topK` of 0 is no limit. */
data class Sampling(
  val temperature: Float = 1f,
  val topK: Int = 0,
  val topP: Float = 1f,
  val seed: Long? = null,
)

/**
 * A chat with the model in a `.litertlm` or `.task` bundle, and its cache. It needs a library that was
 * built with the cargo feature `text`.
 *
 * A bad bundle or option, or a chat that outgrows the cache, is an IllegalArgumentException. Replies
 * take turns, and run on the caller's thread.
 *
 * @param maxTokens ends each reply after so many tokens
 * @param sampling by default the bundle's
 * @param stops texts that end a reply, beside the bundle's own
 */
class Conversation(
  path: String,
  threads: Int = 1,
  system: String = "",
  maxTokens: Int? = null,
  sampling: Sampling? = null,
  stops: List<String> = emptyList(),
) : AutoCloseable {
  /** A reply holds this lock. */
  private val turn = Any()

  /** Guards [isClosed] and the cancellation flag, which other threads reach during a reply. */
  private val flags = Any()
  private var isClosed = false

  /** Zero once it is deleted. */
  private var handle: Long

  init {
    require(maxTokens == null || maxTokens > 0) { "maxTokens is $maxTokens, but must be above 0." }
    require(sampling == null || sampling.topK >= 0) { "topK must not be negative." }
    require(stops.none { '\u0000' in it }) { "A stop must not hold a NUL." }
    TensorFlowLite.init()
    val allStops = stops.joinToString("") { it + '\u0000' }.toByteArray()
    handle =
      try {
        NativeText.open(path.toByteArray(), threads, maxTokens ?: 0, system.toByteArray(), allStops)
      } catch (cause: UnsatisfiedLinkError) {
        throw UnsupportedOperationException("This build of Flintlite lacks the cargo feature `text`.", cause)
      }
    try {
      sampling?.run { NativeText.setSampling(handle, temperature, topK, topP, seed != null, seed ?: 0) }
    } catch (cause: IllegalArgumentException) {
      close()
      throw cause
    }
  }

  /**
   * Generates the reply to a message, and gives all of it. [onPiece] gets each piece as it comes, and
   * may end the reply with an exception or with [cancel].
   */
  fun send(text: String, onPiece: (String) -> Unit = {}): String = reply(text, isRaw = false, onPiece)

  /** As [send], but it continues the text as it is: without the chat template, and outside the chat. */
  fun complete(text: String, onPiece: (String) -> Unit = {}): String = reply(text, isRaw = true, onPiece)

  /** From any thread, makes a reply in progress throw CancellationException. Later ones are not affected. */
  fun cancel() {
    synchronized(flags) { if (!isClosed) NativeText.setCancelled(handle, true) }
  }

  /** Cancels a reply in progress, and frees the cache once that has ended. */
  override fun close() {
    synchronized(flags) {
      cancel()
      isClosed = true
    }
    // Inside a callback, the reply deletes it on its way out.
    if (!Thread.holdsLock(turn)) synchronized(turn) { deleteIfClosed() }
  }

  private fun reply(text: String, isRaw: Boolean, onPiece: (String) -> Unit): String {
    check(!Thread.holdsLock(turn)) { "A callback cannot start another reply." }
    synchronized(turn) {
      synchronized(flags) {
        check(!isClosed) { "The conversation is closed." }
        NativeText.setCancelled(handle, false)
      }
      val whole = StringBuilder()
      try {
        val isFinished =
          NativeText.reply(handle, text.toByteArray(), isRaw) { bytes ->
            onPiece(String(bytes).also { whole.append(it) })
          }
        if (!isFinished) throw CancellationException("The reply was cancelled.")
      } finally {
        deleteIfClosed()
      }
      return whole.toString()
    }
  }

  private fun deleteIfClosed() {
    synchronized(flags) {
      if (isClosed && handle != 0L) {
        NativeText.delete(handle)
        handle = 0
      }
    }
  }
}
