"""A reward model as a grader. Start it with `vllm serve MODEL --runner pooling --port 8001`."""

import math
import os

import httpx

from judge_service import Sample, grader, reply_text

# The address is the operator's to set. As an option, any caller's rubric could send samples elsewhere.
CLIENT = httpx.AsyncClient(base_url=os.environ.get("REWARD_MODEL_URL", "http://127.0.0.1:8001"), timeout=20)


@grader
async def reward_model(sample: Sample, model: str) -> tuple[float, str]:
    """The model's reward for the reply, put between 0 and 1 by a sigmoid."""
    messages = [
        {"role": "user", "content": sample.input_text},
        {"role": "assistant", "content": reply_text(sample)},
    ]
    response = await CLIENT.post("/pooling", json={"model": model, "messages": messages})
    reward = response.raise_for_status().json()["data"][0]["data"]
    while isinstance(reward, list):  # vLLM gives a reward for each token, and the last is the whole reply's.
        reward = reward[-1]
    return (1 + math.tanh(reward / 2)) / 2, f"the reward is {reward:.3f}"
