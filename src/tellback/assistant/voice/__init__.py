"""The spoken assistant: audio, utterances, transcripts, a question, the chat path, sentences, audio."""
