import flintlite.Conversation
import flintlite.Sampling
import java.util.concurrent.CancellationException
import kotlin.concurrent.thread
import org.junit.Assert.assertEquals
import org.junit.Assert.assertThrows
import org.junit.Assert.assertTrue
import org.junit.Test

private const val TINY = "models/tiny.litertlm"
private const val ANSWER = "Hi \u00e9\ud83d\ude42!"
private val GREEDY = Sampling(temperature = 0f)

private inline fun <reified T : Throwable> assertFails(text: String, noinline call: () -> Unit) {
  val message = assertThrows(T::class.java, call).message.orEmpty()
  assertTrue(message, text in message)
}

/** The tiny model has one answer to messages, and otherwise cycles through a to h. */
class ConversationTest {
  private fun chat(call: (Conversation) -> Unit) = Conversation(TINY, sampling = GREEDY).use(call)

  @Test
  fun aReplyComesInWholeCharacters() = chat { chat ->
    val pieces = mutableListOf<String>()
    assertEquals(ANSWER, chat.send("Hello") { pieces += it })
    assertEquals(listOf("H", "i", " ", "\u00e9", "\ud83d\ude42", "!"), pieces)
    assertEquals(ANSWER, chat.send("Again"))
  }

  @Test
  fun stopsAndLimitsEndAReply() {
    Conversation(TINY, sampling = GREEDY, stops = listOf("x", "def")).use { assertEquals("bc", it.complete("a")) }
    Conversation(TINY, threads = 2, maxTokens = 3, sampling = Sampling(topK = 1, seed = 7)).use {
      assertEquals("bcd", it.complete("a"))
    }
    chat { assertFails<IllegalArgumentException>("is full") { it.complete("a") } }
  }

  @Test
  fun anExceptionInTheCallbackEndsOnlyThatReply() = chat { chat ->
    assertFails<NumberFormatException>("\"H\"") { chat.send("Hello") { it.toInt() } }
    assertFails<IllegalStateException>("another reply") { chat.send("Hello") { chat.send(it) } }
    assertEquals(ANSWER, chat.send("Hello"))
  }

  @Test
  fun anotherThreadCancelsOnlyTheReplyInProgress() = chat { chat ->
    var text = ""
    assertFails<CancellationException>("cancelled") {
      chat.complete("a") {
        text += it
        if (it == "c") thread { chat.cancel() }.join()
      }
    }
    assertEquals("bc", text)
    chat.cancel()
    assertEquals(ANSWER, chat.send("Hello"))
  }

  @Test
  fun aCallbackMayCloseIt() = chat { chat ->
    assertFails<CancellationException>("cancelled") { chat.complete("a") { chat.close() } }
    assertFails<IllegalStateException>("closed") { chat.send("Hello") }
    chat.cancel()
  }

  @Test
  fun failuresNameTheirCause() {
    assertFails<IllegalArgumentException>("absent") { Conversation("absent") }
    assertFails<IllegalArgumentException>("top-p") { Conversation(TINY, sampling = Sampling(topP = 2f)) }
    Conversation(TINY, system = "a".repeat(100_000)).use {
      assertFails<IllegalArgumentException>("the cache holds") { it.send("Hello") }
    }
  }
}

/** Runs against a library without the feature. */
class MissingTextTest {
  @Test
  fun theErrorNamesTheFeature() = assertFails<UnsupportedOperationException>("`text`") { Conversation(TINY) }
}
