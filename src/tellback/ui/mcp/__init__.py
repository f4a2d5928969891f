"""The MCP server: the library's answers as tools for an agent, over stdio or HTTP."""


def defer_validators() -> None:
    """Have Pydantic build each model's validator on first use. Call it before the SDK is imported.

    The SDK defines hundreds of models, of which a server uses few. This holds for the whole process.
    """
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
