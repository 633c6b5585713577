// Text generation with .litertlm and .task bundles. Only a library built with the feature `text` has it.
#ifndef FLINTLITE_FLINTLITE_TEXT_H_
#define FLINTLITE_FLINTLITE_TEXT_H_

#include "tensorflow/lite/core/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// A chat and its cache. Calls on one take turns, so a callback may only cancel it.
typedef struct FlintliteConversation FlintliteConversation;

typedef struct FlintliteSampling {
  float temperature;  // 0 always takes the likeliest token
  float top_p;        // above 0, and at most 1
  size_t top_k;       // 0 for no limit
  uint64_t seed;      // 0 for a random one
} FlintliteSampling;

// Zero in a field means its default.
typedef struct FlintliteTextOptions {
  size_t threads;
  size_t max_tokens;                  // of each reply
  const char* system;                 // a system message
  const FlintliteSampling* sampling;  // by default the bundle's
  void (*reporter)(void* user_data, const char* format, va_list arguments);
  void* reporter_data;
} FlintliteTextOptions;

// Gets whole UTF-8 characters, with no terminator. Returning false ends the reply.
typedef bool (*FlintlitePieceCallback)(void* user_data, const char* piece, size_t size);

// Maps the file. `options` may be NULL. Gives NULL on failure.
FlintliteConversation* FlintliteConversationCreate(const char* path, const FlintliteTextOptions* options);
void FlintliteConversationDelete(FlintliteConversation* conversation);

// Generates the reply to a message, which must be UTF-8. It fails if the chat outgrows the cache.
TfLiteStatus FlintliteConversationSend(FlintliteConversation* conversation, const char* text,
                                       FlintlitePieceCallback callback, void* user_data);
// The same, but it continues the text as it is: without the chat template, and outside the chat.
TfLiteStatus FlintliteConversationComplete(FlintliteConversation* conversation, const char* text,
                                           FlintlitePieceCallback callback, void* user_data);
// From any thread, makes a reply in progress return kTfLiteCancelled. Later ones are not affected.
TfLiteStatus FlintliteConversationCancel(const FlintliteConversation* conversation);

#ifdef __cplusplus
}
#endif

#endif
