package ipmi

import "io"

// chunk is the result of one Read.
type chunk struct {
	data []byte
	err  error
}

// pump reads r until it fails or stop is closed, and then closes the channel.
func pump(r io.Reader, stop <-chan struct{}) <-chan chunk {
	chunks := make(chan chunk)
	go func() {
		defer close(chunks)
		for {
			data := make([]byte, maxPacket)
			n, err := r.Read(data)
			select {
			case chunks <- chunk{data[:n], err}:
			case <-stop:
				return
			}
			if err != nil {
				return
			}
		}
	}()
	return chunks
}
