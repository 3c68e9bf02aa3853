/* ecdsa sign|verify FRAMES LENGTH: hashes so many frames, and signs or verifies each with P-256.
 *
 * The contexts are made once, as in `openssl speed`, so that OpenSSL is counted at its best. */

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

/* A verification's cost varies with its signature, so this many are verified in turn. */
enum { SIGNATURES = 20, MAX_FRAME_LEN = 1518 };

struct signature {
    unsigned char bytes[72];
    size_t len;
};

static EVP_MD *sha256;
static size_t frame_len;

static void require(int is_true) {
    if (!is_true) exit(1);
}

static void hash_frame(int number, unsigned char digest[32]) {
    static unsigned char frame[MAX_FRAME_LEN];
    memcpy(frame, &number, sizeof number);
    require(EVP_Digest(frame, frame_len, digest, NULL, sha256, NULL) == 1);
}

static void sign(EVP_PKEY_CTX *signer, int number, struct signature *signature) {
    unsigned char digest[32];
    hash_frame(number, digest);
    signature->len = sizeof signature->bytes;
    require(EVP_PKEY_sign(signer, signature->bytes, &signature->len, digest, sizeof digest) == 1);
}

static void verify(EVP_PKEY_CTX *verifier, int number, const struct signature *signature) {
    unsigned char digest[32];
    hash_frame(number, digest);
    require(EVP_PKEY_verify(verifier, signature->bytes, signature->len, digest, sizeof digest) == 1);
}

int main(int argc, char **argv) {
    require(argc == 4);
    int is_signing = strcmp(argv[1], "sign") == 0;
    int frames = atoi(argv[2]);
    frame_len = atoi(argv[3]);
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    EVP_PKEY *key = EVP_EC_gen("P-256");
    require(frame_len <= MAX_FRAME_LEN && sha256 && key);
    EVP_PKEY_CTX *signer = EVP_PKEY_CTX_new(key, NULL);
    EVP_PKEY_CTX *verifier = EVP_PKEY_CTX_new(key, NULL);
    require(EVP_PKEY_sign_init(signer) == 1 && EVP_PKEY_verify_init(verifier) == 1);

    struct signature signatures[SIGNATURES];
    for (int number = 0; number < SIGNATURES; number++) sign(signer, number, &signatures[number]);
    for (int frame = 0; frame < frames; frame++) {
        int number = frame % SIGNATURES;
        if (is_signing) sign(signer, number, &signatures[number]);
        else verify(verifier, number, &signatures[number]);
    }
    return 0;
}
