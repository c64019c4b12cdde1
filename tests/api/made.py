"""Requests and checks that the service's tests share."""

import base64
import io

from PIL import Image

CHOICE = {"rubric": "mcq", "sample": {"output": "ANSWER: B", "target": "B"}}
JUDGED = {
    "name": "judged",
    "metrics": {"quality": {"judge": {"criteria": {"good": {"ask": "Good?", "max": 10}}}}},
}


def judged(output="Fine.", **fields):
    return {"rubric": JUDGED, "sample": {"output": output, **fields}}


def png(size=(4, 4)):
    Image.new("1", size).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def data_uri(image):
    return "data:image/png;base64," + base64.b64encode(image).decode()


def problem(response, status):
    """The detail of an answer that must be problem details with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]
