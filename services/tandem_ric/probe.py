"""`python -m tandem_ric.probe PORT`: a health check for images that have no curl."""

import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    # The timeout is below the 5 s that docker-compose.yml gives a health check.
    connection = HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=3)
    connection.request("GET", "/readyz")
    response = connection.getresponse()
    print(response.read().decode().strip())
    sys.exit(response.status != 200)
