"""Calls the application in this process."""

import asyncio

import httpx

PAIR = {"source": "en", "target": "fr"}


def talk(app, conversation, address="http://127.0.0.1:5000"):
    async def run():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=address) as client:
            return await conversation(client)

    return asyncio.run(run())


def post(app, **request):
    response = talk(app, lambda client: client.post("/translate", **request))
    return response.status_code, response.json()
