package keystore

import (
	"bytes"
	"crypto/cipher"
	"crypto/des" //nolint:gosec // only to read what older tools wrote
	"crypto/md5" //nolint:gosec // likewise
	"crypto/x509/pkix"
	"encoding/asn1"
	_ "unsafe" // for go:linkname

	"github.com/pkg/errors"
	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	oidPBES2         = "1.2.840.113549.1.5.13"
	oidPBEWithMD5DES = "1.2.840.113549.1.5.3" // the default of openssl pkcs8 before 1.1
)

var errWrongPassword = errors.New("the password is wrong")

// pkcs12Cipher derives the key for 3DES, RC2 or AES. The library does not export that, and no other has
// PKCS#12's derivation and RC2. The password is in UTF-16. Compare the signature when you upgrade the library.
//
//go:linkname pkcs12Cipher software.sslmate.com/src/go-pkcs12.pbeCipherFor
func pkcs12Cipher(algorithm pkix.AlgorithmIdentifier, password []byte) (block cipher.Block, iv []byte, err error)

// decryptKey reads an encrypted PKCS#8 key.
func decryptKey(der []byte, password string) (any, error) {
	var info struct {
		Algorithm  pkix.AlgorithmIdentifier
		Ciphertext []byte
	}
	if err := unmarshal(der, &info); err != nil {
		return nil, err
	}
	plain, err := decrypt(info.Algorithm, info.Ciphertext, password)
	if errors.As(err, new(pkcs12.NotImplementedError)) && info.Algorithm.Algorithm.String() == oidPBES2 {
		return decryptOtherPBES2(der, password)
	} else if err != nil {
		return nil, err
	}
	return parseKey(plain)
}

// decryptOtherPBES2 has 3DES, which openssl req uses, and scrypt.
func decryptOtherPBES2(der []byte, password string) (key any, err error) {
	defer func() {
		if recover() != nil { // the library does not check the lengths that it gives to CBC
			key, err = nil, errors.New("its key is damaged")
		}
	}()
	key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	return key, errors.Wrap(err, "the password is wrong, or its key must be encrypted again with openssl pkcs8 -topk8 -v2 aes256")
}

func decrypt(algorithm pkix.AlgorithmIdentifier, ciphertext []byte, password string) ([]byte, error) {
	block, iv, err := cipherFor(algorithm, password)
	if err != nil {
		return nil, errors.Wrap(err, "it must be encrypted again, with AES")
	}
	if len(ciphertext) == 0 || len(ciphertext)%block.BlockSize() != 0 {
		return nil, errors.New("it is damaged")
	}
	padded := make([]byte, len(ciphertext))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(padded, ciphertext)
	// All that is encrypted here is one DER value, so what follows it is the padding.
	var value asn1.RawValue
	padding, err := asn1.Unmarshal(padded, &value)
	if err != nil || len(padding) == 0 || bytes.Count(padding, []byte{byte(len(padding))}) != len(padding) {
		return nil, errWrongPassword
	}
	return value.FullBytes, nil
}

func cipherFor(algorithm pkix.AlgorithmIdentifier, password string) (block cipher.Block, iv []byte, err error) {
	if algorithm.Algorithm.String() != oidPBEWithMD5DES {
		wide, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password + "\x00")) // it replaces what it cannot encode
		return pkcs12Cipher(algorithm, wide)
	}
	var parameters struct {
		Salt       []byte
		Iterations int
	}
	if err := unmarshal(algorithm.Parameters.FullBytes, &parameters); err != nil {
		return nil, nil, err
	}
	derived := md5.Sum(append([]byte(password), parameters.Salt...)) //nolint:gosec // PBKDF1 of RFC 8018
	for range parameters.Iterations - 1 {
		derived = md5.Sum(derived[:]) //nolint:gosec // likewise
	}
	block, err = des.NewCipher(derived[:des.BlockSize]) //nolint:gosec // the file has chosen it
	return block, derived[des.BlockSize:], err
}
