"""Settings of what the product talks to, or serves."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
)

from storage.settings.validation import (
    AnyCase,
    Strict,
    WebAddress,
)

_SENSITIVITY = "From 0, for no effect, to 10, which squares each mood's multipliers."


class NotifySettings(Strict):
    """How the brief, pop-ins and alerts reach you. With none of these on, they wait in `brief`."""

    morning_brief: bool = Field(True, description="Send the brief after the ritual, even in quiet hours.")
    achievements: bool = Field(True, description="Announce achievements.")
    desktop: bool = Field(False, description="Show a desktop notification.")
    command: list[str] = Field([], description="A program and arguments, given each message on stdin.")
    telegram: bool = Field(
        False,
        description="Send by Telegram, with the token in secrets/telegram-token or INTRUSIVE_TELEGRAM_TOKEN.",
    )
    telegram_chat_id: Annotated[str, BeforeValidator(str)] = Field("", description="The chat to send to.")
    telegram_url: WebAddress = Field("https://api.telegram.org", description="The Bot API's address.")
    apprise: bool = Field(
        False,
        description="Send to Slack, mail and more, with one Apprise address a line in secrets/apprise-urls or "
        "INTRUSIVE_APPRISE_URLS.",
    )


class ModelSettings(Strict):
    """The sentence encoder, which `intrusive models fetch` downloads."""

    encoder_folder: str = Field(
        "",
        description="Your own copy, with tokenizer.json and onnx/model_quantized.onnx.",
    )


class LanguageModelSettings(Strict):
    """An OpenAI-compatible model that may word consolidated memories. It is sent the episodes that they sum up."""

    enabled: bool = Field(False, description="Its key, if any, goes in secrets/llm-key or INTRUSIVE_LLM_KEY.")
    url: WebAddress = Field("http://127.0.0.1:11434/v1", description="The API's base address.")
    model: str = Field("llama3.2", description="The model's name there.")
    token_limit_field: Annotated[Literal["max_tokens", "max_completion_tokens"], AnyCase] = Field(
        "max_tokens",
        description="Ollama reads only the first, and OpenAI's reasoning models only the second.",
    )


class WeatherSettings(Strict):
    """The weather tilts the morning mood. Only its category and numbers are used."""

    enabled: bool = Field(False, description="Ask the weather service each morning.")
    location: str = Field("", description="A place name. Empty lets the service guess from your IP address.")
    sensitivity: int = Field(5, ge=0, le=10, description=_SENSITIVITY)
    url: WebAddress = Field("https://wttr.in", description="wttr.in, or a server that answers like it.")


class NewsSettings(Strict):
    """Headlines tilt the morning mood. They become categories, and never reach the agent."""

    enabled: bool = Field(False, description="Read the feeds each morning.")
    sensitivity: int = Field(5, ge=0, le=10, description=_SENSITIVITY)
    feeds: list[WebAddress] = Field(
        ["https://feeds.bbci.co.uk/news/world/rss.xml", "https://news.ycombinator.com/rss"],
        max_length=20,
        description="RSS or Atom addresses.",
    )


class DashboardSettings(Strict):
    """The dashboard that `up` and `dashboard` start."""

    port: int = Field(3117, ge=1, le=65535, description="Its port on loopback, or a free one if taken.")


class PrefectSettings(Strict):
    """The local Prefect server that `up` starts."""

    port: int = Field(4200, ge=1, le=65535, description="Its port on loopback.")
    history_days: int = Field(30, ge=1, le=3650, description="How long Prefect keeps its runs.")
