// Every file of test/behaviour, which the bundler lists.
import "behaviour-files"

postMessage("ready")
