// The manual's conversation example brings its own tests.
import "../../docs/examples/conversation/conversation.test.ts"
