// Text generation, with models/tiny.litertlm. It runs in the project's root.
#include "../check.h"
#include "flintlite_text.h"

static char reply[4096];

// Cancels the conversation, if it is given one.
static bool append(void* conversation, const char* piece, size_t size) {
  strncat(reply, piece, size);
  if (conversation) OK(FlintliteConversationCancel(conversation));
  return strcmp(reply, "bcd") != 0;
}

static bool replied(const char* text) {
  bool same = !strcmp(reply, text);
  reply[0] = 0;
  return same;
}

int main(void) {
  FlintliteSampling greedy = {.top_p = 1};
  FlintliteTextOptions options = {.sampling = &greedy, .reporter = record, .reporter_data = messages};
  FlintliteConversation* chat = FlintliteConversationCreate("models/tiny.litertlm", &options);
  OK(FlintliteConversationSend(chat, "Hello", append, NULL));
  CHECK(replied("Hi \u00e9\U0001f642!"));
  CHECK(FlintliteConversationComplete(chat, "a", append, chat) == kTfLiteCancelled && replied("b"));
  OK(FlintliteConversationComplete(chat, "a", append, NULL));
  CHECK(replied("bcd"));

  FAILS(FlintliteConversationComplete(chat, "b", append, NULL), "is full");
  FAILS(FlintliteConversationSend(chat, "\xff", append, NULL), "no UTF-8");
  FAILS(FlintliteConversationSend(chat, NULL, append, NULL), "text is null");
  FAILS(FlintliteConversationSend(chat, "Hello", NULL, NULL), "callback is null");
  CHECK(!FlintliteConversationCreate("absent", &options) && said("absent"));
  FlintliteConversationDelete(chat);
  return 0;
}
