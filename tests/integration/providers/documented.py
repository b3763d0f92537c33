"""Providers' replies: the layout and codes that each one documents, around our own words.

Where a provider gives no code, the few words that name the cause are its own.
"""

from typing import NamedTuple


class Case(NamedTuple):
    status: int
    body: object
    kind: str
    headers: dict = {}  # noqa: RUF012
    wait: float = 0
    maybe_billed: bool = False


def openai(message, kind="invalid_request_error", code=None):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def gemini(code, status, message, **detail):
    details = [{"@type": "type.googleapis.com/google.rpc.Detail", **detail}]
    return {"error": {"code": code, "message": message, "status": status, "details": details}}


def openrouter(code, message, **metadata):
    return {"error": {"code": code, "message": message, "metadata": metadata}}


def ending(reason):
    message = {"role": "assistant", "content": "Half an"}
    choice = {"index": 0, "finish_reason": reason, "message": message}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    return body | {"choices": [choice], "usage": usage}


def per(period):
    return [{"quotaId": f"GenerateRequests{period}PerProjectPerModel-FreeTier"}]


# By the model that litellm is given.
CASES = {
    # Source: OpenAI's guides "Error codes" and "Rate limits".
    "openai/gpt-4o": [
        Case(401, openai("That key is wrong.", code="invalid_api_key"), "fatal"),
        Case(429, openai("Check your plan.", "insufficient_quota"), "fatal"),
        Case(429, openai("Check your plan.", "requests", "insufficient_quota"), "fatal"),
        Case(
            429,
            openai("Too many this minute.", "requests", "rate_limit_exceeded"),
            "transient",
            {"retry-after-ms": "1500", "retry-after": "2"},
            wait=1.5,
        ),
        Case(
            429,
            openai("Request too large for the model (TPM).", "tokens", "rate_limit_exceeded"),
            "too_long",
        ),
        Case(400, openai("It does not fit.", code="context_length_exceeded"), "too_long"),
        Case(400, openai("The prompt was flagged.", code="invalid_prompt"), "filtered"),
        Case(400, openai("No temperature but 1.", code="unsupported_value"), "fatal"),
        Case(400, openai("The image is broken.", code="invalid_image_format"), "rejected"),
        Case(
            400,
            openai("Could not finish the message because max_tokens was reached."),
            "cut_off",
            maybe_billed=True,
        ),
        Case(404, openai("No such model.", code="model_not_found"), "fatal"),
        Case(500, openai("Our fault.", "server_error"), "transient"),
        Case(504, "<html>The gateway gave up.</html>", "transient", maybe_billed=True),
        Case(407, "Sign in to the proxy.", "fatal"),
        Case(200, ending("content_filter"), "filtered", maybe_billed=True),
    ],
    # Source: Anthropic's API reference, "Errors" and "Rate limits".
    "anthropic/claude-sonnet-5": [
        Case(401, anthropic("authentication_error", "That key is wrong."), "fatal"),
        Case(402, anthropic("billing_error", "Check your payment."), "fatal"),
        Case(400, anthropic("invalid_request_error", "Your credit balance is too low."), "fatal"),
        Case(
            400,
            anthropic("invalid_request_error", "You have reached your specified API usage limits."),
            "fatal",
        ),
        Case(400, anthropic("invalid_request_error", "prompt is too long: 9 > 8"), "too_long"),
        Case(400, anthropic("invalid_request_error", "A block is empty."), "rejected"),
        Case(413, anthropic("request_too_large", "Too many bytes."), "too_long"),
        Case(429, anthropic("rate_limit_error", "Wait."), "transient", {"retry-after": "7"}, 7),
        Case(529, anthropic("overloaded_error", "Too busy."), "transient"),
    ],
    # Source: the Gemini API's "Troubleshooting guide", and google.rpc's error details.
    "gemini/gemini-2.5-flash": [
        Case(400, gemini(400, "INVALID_ARGUMENT", "No.", reason="API_KEY_INVALID"), "fatal"),
        Case(400, gemini(400, "FAILED_PRECONDITION", "Not offered in your country."), "fatal"),
        Case(
            400,
            gemini(400, "INVALID_ARGUMENT", "Its count exceeds the maximum number of tokens."),
            "too_long",
        ),
        Case(403, gemini(403, "PERMISSION_DENIED", "Not for this key."), "fatal"),
        Case(
            429,
            gemini(
                429, "RESOURCE_EXHAUSTED", "Wait.", violations=per("PerMinute"), retryDelay="9s"
            ),
            "transient",
            wait=9,
        ),
        Case(429, [gemini(429, "RESOURCE_EXHAUSTED", "Wait.", violations=per("PerDay"))], "fatal"),
        Case(503, gemini(503, "UNAVAILABLE", "Too busy."), "transient"),
        Case(504, gemini(504, "DEADLINE_EXCEEDED", "Too slow."), "transient", maybe_billed=True),
    ],
    # Source: litellm's handler for Vertex AI, which passes on google.rpc's statuses.
    "vertex_ai/gemini-2.5-flash": [
        Case(401, gemini(401, "UNAUTHENTICATED", "The token has expired."), "fatal"),
        Case(403, gemini(403, "PERMISSION_DENIED", "Off.", reason="BILLING_DISABLED"), "fatal"),
        Case(404, gemini(404, "NOT_FOUND", "No such model in this region."), "fatal"),
        Case(429, gemini(429, "RESOURCE_EXHAUSTED", "Wait."), "transient"),
        Case(499, gemini(499, "CANCELLED", "It was dropped."), "transient", maybe_billed=True),
        Case(503, gemini(503, "UNAVAILABLE", "Too busy."), "transient"),
    ],
    # Source: Azure OpenAI's "Content filtering" and "Quotas and limits".
    "azure/deployment": [
        Case(400, openai("A rule matched.", None, "content_filter"), "filtered"),
        Case(
            400,
            {"error": {"message": "No.", "innererror": {"code": "ResponsibleAIPolicyViolation"}}},
            "filtered",
        ),
        Case(404, {"error": {"code": "DeploymentNotFound", "message": "No such one."}}, "fatal"),
        Case(
            429,
            {"error": {"code": "429", "message": "Wait."}},
            "transient",
            {"retry-after-ms": "250"},
            wait=0.25,
        ),
    ],
    # Source: OpenRouter's API reference, "Errors and debugging".
    "openrouter/maker/model": [
        Case(402, openrouter(402, "Add credits."), "fatal"),
        Case(403, openrouter(403, "Not for this key."), "fatal"),
        Case(
            403,
            openrouter(403, "Flagged.", reasons=["violence"], flagged_input="insufficient funds"),
            "filtered",
        ),
        Case(
            400,
            openrouter(400, "Upstream failed.", raw='{"error": {"message": "prompt is too long"}}'),
            "too_long",
        ),
        Case(429, openrouter(429, "Upstream failed.", raw="It is rate-limited."), "transient"),
        Case(502, openrouter(502, "The model is down."), "transient", maybe_billed=True),
        Case(200, openrouter(402, "Add credits."), "fatal"),
        Case(200, openrouter(502, "It broke off."), "transient", maybe_billed=True),
        Case(200, ending("error"), "transient", maybe_billed=True),
    ],
    # Source: vLLM's "OpenAI-compatible server". The last four include forms that DashScope,
    # Groq and DeepSeek give.
    "hosted_vllm/model": [
        Case(400, openai("The maximum context length is 8.", "BadRequestError", 400), "too_long"),
        Case(404, {"object": "error", "message": "No such model.", "code": 404}, "fatal"),
        Case(
            400,
            openai("[{'type': 'string_type', 'input': 'insufficient funds'}]", "Bad Request", 400),
            "rejected",
        ),
        Case(429, openai("See errors#token-limit.", code="insufficient_quota"), "transient"),
        Case(400, openai("No tool insufficient_funds.", code="tool_use_failed"), "rejected"),
        Case(200, ending("abort"), "transient", maybe_billed=True),
        Case(200, ending("insufficient_system_resource"), "transient", maybe_billed=True),
    ],
    # Source: Ollama's API reference, "Errors".
    "ollama_chat/model": [
        Case(404, {"error": "There is no such model."}, "fatal"),
        Case(400, {"error": "The model takes no tools."}, "rejected"),
        Case(400, {"error": "The input exceeds the context length."}, "too_long"),
        Case(503, {"error": "The queue is full."}, "transient"),
    ],
    # Source: Amazon Bedrock's API reference, "Converse". Its bodies have no code.
    "bedrock/converse/anthropic.claude-sonnet-5": [
        Case(400, {"message": "Input is too long for it."}, "too_long"),
        Case(400, {"message": "The model identifier is invalid."}, "fatal"),
        Case(403, {"message": "No access to it."}, "fatal"),
        Case(424, {"message": "The model failed."}, "transient"),
        Case(429, {"message": "Too many tokens, wait."}, "transient"),
    ],
}
